package plots

import (
	"encoding/binary"
	"math/bits"
)

// A sparseZlib writes a zlib stream (RFC 1950) of bytes that are nearly all 0, in a time that goes by the others.
// Its one block has the fixed codes of RFC 1951, and its only matches repeat the byte before.
type sparseZlib struct {
	out []byte
	// pending has the last count bits, which are not yet in out.
	pending uint64
	count   int
	// zeros are held back until their run ends.
	zeros int
	// sum and sumOfSums are the halves of Adler's checksum, before their modulus.
	sum, sumOfSums uint64
}

const (
	adlerModulus                = 65521
	endOfBlock                  = 256
	shortestMatch, longestMatch = 3, 258
)

// A code has its first bit lowest.
type code struct {
	bits   uint64
	length int
}

// fixedCodes are those of section 3.2.6, by symbol.
var fixedCodes = func() (codes [286]code) {
	for _, span := range []struct{ first, last, code, length int }{
		{0, 143, 0b00110000, 8}, {144, 255, 0b110010000, 9}, {256, 279, 0, 7}, {280, 285, 0b11000000, 8},
	} {
		for symbol := span.first; symbol <= span.last; symbol++ {
			reversed := bits.Reverse64(uint64(span.code + symbol - span.first))
			codes[symbol] = code{reversed >> (64 - span.length), span.length}
		}
	}
	return codes
}()

func (z *sparseZlib) start() {
	const lastBlockWithFixedCodes = 0b011
	*z = sparseZlib{out: append(z.out[:0], 0x78, 0x01), sum: 1}
	z.put(code{lastBlockWithFixedCodes, 3})
}

func (z *sparseZlib) put(c code) {
	z.pending |= c.bits << z.count
	z.count += c.length
	if z.count >= 32 {
		z.out = binary.LittleEndian.AppendUint32(z.out, uint32(z.pending))
		z.pending >>= 32
		z.count -= 32
	}
}

func (z *sparseZlib) writeZeros(n int) { z.zeros += n }

func (z *sparseZlib) writeByte(b byte) {
	if b == 0 {
		z.zeros++
		return
	}
	if z.zeros > 0 {
		z.endRun()
	}
	z.put(fixedCodes[b])
	z.sum = (z.sum + uint64(b)) % adlerModulus
	z.sumOfSums += z.sum
}

func (z *sparseZlib) endRun() {
	const distanceBits = 5 // all 0, for a distance of 1
	z.sumOfSums += z.sum * uint64(z.zeros)
	z.put(fixedCodes[0])
	z.zeros--
	for z.zeros >= shortestMatch {
		length := min(z.zeros, longestMatch)
		symbol, extra := lengthSymbol(length)
		z.put(fixedCodes[symbol])
		z.put(code{extra.bits, extra.length + distanceBits})
		z.zeros -= length
	}
	for ; z.zeros > 0; z.zeros-- {
		z.put(fixedCodes[0])
	}
}

// lengthSymbol follows section 3.2.5, where four symbols share each number of extra bits.
func lengthSymbol(length int) (symbol int, extra code) {
	if length == longestMatch {
		return len(fixedCodes) - 1, code{}
	}
	beyond := length - shortestMatch
	extra.length = max(0, bits.Len(uint(beyond))-3)
	extra.bits = uint64(beyond % (1 << extra.length))
	return endOfBlock + 1 + 4*extra.length + beyond>>extra.length, extra
}

// finish returns the stream, which is valid until the next start.
func (z *sparseZlib) finish() []byte {
	if z.zeros > 0 {
		z.endRun()
	}
	z.put(fixedCodes[endOfBlock])
	for ; z.count > 0; z.count -= 8 {
		z.out = append(z.out, byte(z.pending))
		z.pending >>= 8
	}
	return binary.BigEndian.AppendUint32(z.out, uint32(z.sumOfSums%adlerModulus<<16|z.sum))
}
