package plots

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"strings"
	"testing"
)

func TestAPNGKeepsEveryPixel(t *testing.T) {
	picture := image.NewRGBA(image.Rect(0, 0, 301, 400))
	for i := range 301 * 400 {
		x, y := i%301, i/301
		picture.SetRGBA(x, y, color.RGBA{uint8(x / 40 * (y / 7)), uint8(x * (y / 300)), uint8(x / 290 * y), 0xff})
	}
	got, err := png.Decode(bytes.NewReader(encodePNG(picture, newCompressor())))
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
