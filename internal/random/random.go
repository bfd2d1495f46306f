// Package random is the optimizers' generator: four interleaved streams of
// xoshiro256++ (Blackman and Vigna), which one vector instruction advances together.
// Every processor gives the same bits.
package random

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"math/bits"
)

// buffered is how many words are made at a time for single draws.
const buffered = 64

// A Source is a stream of random numbers. A copy of it repeats the stream from
// that place. It is a math/rand/v2 Source too.
type Source struct {
	lanes  lanes
	buffer [buffered]uint64
	unread uint64 // words at the front of the buffer that no draw has used
}

// New returns the stream that a seed gives for one purpose. Streams of different
// purposes are unrelated, even for the same seed.
func New(seed uint64, purpose string) *Source {
	hash := fnv.New64a()
	hash.Write([]byte(purpose))
	key, s := hash.Sum64(), &Source{}
	for word := range s.lanes {
		for lane := range s.lanes[word] {
			key += 0x9E3779B97F4A7C15
			s.lanes[word][lane] = mix(mix(key) ^ mix(seed))
		}
	}
	return s
}

// mix is the output function of SplitMix64.
func mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xBF58476D1CE4E5B9
	z = (z ^ z>>27) * 0x94D049BB133111EB
	return z ^ z>>31
}

// Uint64 returns 64 random bits.
func (s *Source) Uint64() uint64 {
	if s.unread == 0 {
		s.refill()
	}
	s.unread--
	return s.buffer[s.unread%buffered]
}

//go:noinline
func (s *Source) refill() {
	s.lanes.bits(s.buffer[:])
	s.unread = buffered
}

// Float64 returns a uniform number in [0, 1).
func (s *Source) Float64() float64 { return unit(s.Uint64()) }

// IntN returns a uniform whole number in [0, n). No value's probability is off by more than 2^-64.
func (s *Source) IntN(n int) int { return Below(s.Uint64(), n) }

func unit(word uint64) float64 { return float64(int64(word>>12)) * 0x1p-52 }

// Below is what IntN makes of a word. Unlike IntN it is inlined, which the tightest loops gain by.
func Below(word uint64, n int) int {
	high, _ := bits.Mul64(word, uint64(n))
	return int(high)
}

// FillUniform fills dst with uniform numbers in [0, 1).
func (s *Source) FillUniform(dst []float64) {
	whole := len(dst) &^ 3
	s.lanes.uniform(dst[:whole])
	for i := whole; i < len(dst); i++ {
		dst[i] = s.Float64()
	}
}

func (s *Source) fields() []any { return []any{&s.lanes, &s.buffer, &s.unread} }

// MarshalBinary saves the stream's place.
func (s *Source) MarshalBinary() (data []byte, err error) {
	for _, field := range s.fields() {
		if data, err = binary.Append(data, binary.LittleEndian, field); err != nil {
			return nil, fmt.Errorf("random: %w", err)
		}
	}
	return data, nil
}

// UnmarshalBinary goes to a place that MarshalBinary saved.
func (s *Source) UnmarshalBinary(data []byte) error {
	for _, field := range s.fields() {
		n, err := binary.Decode(data, binary.LittleEndian, field)
		if err != nil {
			return fmt.Errorf("random: %w", err)
		}
		data = data[n:]
	}
	return nil
}
