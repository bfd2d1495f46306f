package plots

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"slices"

	"github.com/klauspost/compress/zlib"
)

// encodePNG writes an opaque picture that is mostly blank. The standard library's encoder
// takes ten times as long over a chart as drawing it does, since it tries every filter on every row.
func encodePNG(picture *image.RGBA, z *zlib.Writer) []byte {
	const bitDepth, trueColour, perMetre, inchesInMetre = 8, 2, 1, 39.37
	pair := func(x, y int) []byte {
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(x)), uint32(y))
	}
	file := []byte("\x89PNG\r\n\x1a\n")
	file = appendChunk(file, "IHDR", append(pair(picture.Rect.Dx(), picture.Rect.Dy()), bitDepth, trueColour, 0, 0, 0))
	file = appendChunk(file, "tEXt", []byte("Software\x00msnsweep")) // by which package outputs knows it
	file = appendChunk(file, "pHYs", append(pair(pngDPI*inchesInMetre, pngDPI*inchesInMetre), perMetre))
	file = appendChunk(file, "IDAT", compressRows(picture, z))
	return appendChunk(file, "IEND", nil)
}

// compressRows gives each row as its difference from the one above, without alpha.
func compressRows(picture *image.RGBA, z *zlib.Writer) []byte {
	const filterUp, stretch = 2, 4 * 16
	var compressed bytes.Buffer
	z.Reset(&compressed)
	above, filtered := make([]byte, picture.Stride), make([]byte, 1+picture.Stride/4*3)
	for row := range slices.Chunk(picture.Pix, picture.Stride) {
		clear(filtered)
		filtered[0] = filterUp
		for start := 0; start < len(row); start += stretch {
			end := min(start+stretch, len(row))
			if bytes.Equal(row[start:end], above[start:end]) {
				continue
			}
			for i := start; i < end; i += 4 {
				pixel := filtered[1+i/4*3:][:3]
				pixel[0], pixel[1], pixel[2] = row[i]-above[i], row[i+1]-above[i+1], row[i+2]-above[i+2]
			}
		}
		_, _ = z.Write(filtered) // a buffer takes all
		above = row
	}
	_ = z.Close()
	return compressed.Bytes()
}

func newCompressor() *zlib.Writer {
	z, _ := zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	return z
}

func appendChunk(file []byte, kind string, data []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(data)))
	start := len(file)
	file = append(append(file, kind...), data...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}
