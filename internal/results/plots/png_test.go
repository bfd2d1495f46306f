package plots

import (
	"bytes"
	"compress/zlib"
	"image"
	"image/color"
	"image/png"
	"io"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestSparseZlibIsReadBack(t *testing.T) {
	var z sparseZlib
	rapid.Check(t, func(t *rapid.T) {
		var want []byte
		z.start()
		for _, zeros := range rapid.SliceOf(rapid.IntRange(0, 800)).Draw(t, "runs") {
			z.writeZeros(zeros)
			want = append(want, make([]byte, zeros)...)
			for _, b := range rapid.SliceOf(rapid.Byte()).Draw(t, "bytes") {
				z.writeByte(b)
				want = append(want, b)
			}
		}
		reader, err := zlib.NewReader(bytes.NewReader(z.finish()))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(reader); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("read %v (%v), want %v", got, err, want)
		}
	})
}

func TestAPNGKeepsEveryPixel(t *testing.T) {
	picture := image.NewRGBA(image.Rect(0, 0, 301, 400))
	for i := range 301 * 400 {
		x, y := i%301, i/301
		picture.SetRGBA(x, y, color.RGBA{uint8(x / 40 * (y / 7)), uint8(x * (y / 300)), uint8(x / 290 * y), 0xff})
	}
	got, err := png.Decode(bytes.NewReader(encodePNG(picture, &sparseZlib{})))
	if err != nil || !bytes.Equal(got.(*image.RGBA).Pix, picture.Pix) {
		t.Errorf("the picture has changed (%v)", err)
	}
}

func TestAPNGOwesNothingToTheOneBefore(t *testing.T) {
	first := written(t, chartOf("one").Figure(), "png")
	written(t, chartOf(strings.Repeat("another label ", 20)).Figure(), "png")
	if again := written(t, chartOf("one").Figure(), "png"); !bytes.Equal(first.Bytes(), again.Bytes()) {
		t.Error("the same chart gave another file")
	}
}
