package design

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// A seedStream keeps the seeds of one purpose apart, so that how many were drawn for another changes nothing.
type seedStream byte

const (
	searchSeeds seedStream = iota
	confirmationSeeds
	raceSeeds
	hitSeeds
	resultSeeds
	rescoreSeeds
	retrySeeds
)

// seed is that of repeat i at the search's evaluation of that number. Every library takes a seed of 31 bits.
func (p *Problem) seed(stream seedStream, number int64, i int) uint32 {
	var key [17]byte
	key[0] = byte(stream)
	binary.LittleEndian.PutUint64(key[1:], uint64(number))
	binary.LittleEndian.PutUint64(key[9:], uint64(i))
	return uint32(xxh3.HashSeed(key[:], p.seedBase) >> 33)
}
