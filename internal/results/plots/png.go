package plots

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"

	"github.com/klauspost/compress/zlib"
)

// A pngEncoder writes opaque pictures that are mostly blank. The standard library's tries
// five filters on each row, which takes several times as long as drawing a chart.
type pngEncoder struct {
	compressor *zlib.Writer
	compressed bytes.Buffer
	rows       []byte
}

func (e *pngEncoder) encode(picture *image.RGBA) []byte {
	const bitDepth, trueColour, perMetre, inchesInMetre = 8, 2, 1, 39.37
	if e.compressor == nil {
		e.compressor, _ = zlib.NewWriterLevel(nil, zlib.BestSpeed) // the level is valid
	}
	e.compressed.Reset()
	e.compressor.Reset(&e.compressed)
	_, _ = e.compressor.Write(e.filter(picture)) // a buffer cannot fail
	_ = e.compressor.Close()

	pair := func(x, y int) []byte {
		return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(x)), uint32(y))
	}
	file := []byte("\x89PNG\r\n\x1a\n")
	file = appendChunk(file, "IHDR", append(pair(picture.Rect.Dx(), picture.Rect.Dy()), bitDepth, trueColour, 0, 0, 0))
	file = appendChunk(file, "tEXt", []byte("Software\x00msnsweep")) // by which package outputs knows it
	file = appendChunk(file, "pHYs", append(pair(pngDPI*inchesInMetre, pngDPI*inchesInMetre), perMetre))
	file = appendChunk(file, "IDAT", e.compressed.Bytes())
	return appendChunk(file, "IEND", nil)
}

// filter gives each row as its difference from the one above, without alpha.
func (e *pngEncoder) filter(picture *image.RGBA) []byte {
	const up, stretch = 2, 64
	rowBytes := 1 + 3*picture.Rect.Dx()
	e.rows = append(e.rows[:0], make([]byte, rowBytes*picture.Rect.Dy())...)
	above := make([]byte, picture.Stride)
	for y := range picture.Rect.Dy() {
		row, out := picture.Pix[y*picture.Stride:][:picture.Stride], e.rows[y*rowBytes:][:rowBytes]
		out[0] = up
		for start := 0; start < len(row); start += stretch {
			end := min(start+stretch, len(row))
			if bytes.Equal(row[start:end], above[start:end]) {
				continue
			}
			for from, to := start, 1+start/4*3; from < end; from, to = from+4, to+3 {
				out[to] = row[from] - above[from]
				out[to+1] = row[from+1] - above[from+1]
				out[to+2] = row[from+2] - above[from+2]
			}
		}
		above = row
	}
	return e.rows
}

func appendChunk(file []byte, kind string, data []byte) []byte {
	file = binary.BigEndian.AppendUint32(file, uint32(len(data)))
	start := len(file)
	file = append(append(file, kind...), data...)
	return binary.BigEndian.AppendUint32(file, crc32.ChecksumIEEE(file[start:]))
}
