package design

import (
	"math"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

const (
	// maxCachedDesigns and maxCachedOutputs bound a cache. Only a quick objective gets that far.
	maxCachedDesigns = 1 << 18
	maxCachedOutputs = 1 << 21
)

// A designKey is a hash of a design's bits.
type designKey = xxh3.Uint128

func keyOf(design []float64) designKey {
	return xxh3.Hash128(unsafe.Slice((*byte)(unsafe.Pointer(&design[0])), 8*len(design)))
}

// A cache holds the outputs of the latest designs that were paid for.
type cache struct {
	// width is the outputs of one design, and limit the most designs.
	width, limit int
	// keys has two words for each design, and outputs its outputs. Once they are full, the one at oldest is replaced.
	keys    []uint64
	outputs []float64
	oldest  int
	places  map[designKey]int32
}

func newCache(width int) cache {
	limit := max(1, min(maxCachedDesigns, maxCachedOutputs/width))
	return cache{width: width, limit: limit, places: map[designKey]int32{}}
}

func (c *cache) len() int { return len(c.keys) / 2 }

func (c *cache) keyAt(place int) designKey {
	return designKey{Hi: c.keys[2*place], Lo: c.keys[2*place+1]}
}

func (c *cache) outputsAt(place int) []float64 { return c.outputs[place*c.width:][:c.width] }

func (c *cache) find(key designKey) ([]float64, bool) {
	place, found := c.places[key]
	if !found {
		return nil, false
	}
	return c.outputsAt(int(place)), true
}

// add takes a design that the cache lacks.
func (c *cache) add(key designKey, outputs []float64) {
	if c.len() < c.limit {
		c.places[key] = int32(c.len())
		c.keys = append(c.keys, key.Hi, key.Lo)
		c.outputs = append(c.outputs, outputs...)
		return
	}
	place := c.oldest
	c.oldest = (place + 1) % c.limit
	delete(c.places, c.keyAt(place))
	c.places[key] = int32(place)
	c.keys[2*place], c.keys[2*place+1] = key.Hi, key.Lo
	copy(c.outputsAt(place), outputs)
}

// hasElsewhere says whether a design other than that one has the value as its output k.
func (c *cache) hasElsewhere(design []float64, k int, value float64) bool {
	own := keyOf(design)
	for place := range c.len() {
		if c.outputsAt(place)[k] == value && c.keyAt(place) != own {
			return true
		}
	}
	return false
}

// reindex follows a restore of keys.
func (c *cache) reindex() {
	clear(c.places)
	for place := range c.len() {
		c.places[c.keyAt(place)] = int32(place)
	}
}

// sizeQuantile is a quantile, below 1, of the size of output k over the cached designs that have one, or 0.
func (c *cache) sizeQuantile(k int, quantile float64) float64 {
	var sizes []float64
	for place := range c.len() {
		if output := c.outputsAt(place)[k]; isFinite(output) {
			sizes = append(sizes, math.Abs(output))
		}
	}
	if len(sizes) == 0 {
		return 0
	}
	slices.Sort(sizes)
	return sizes[int(quantile*float64(len(sizes)))]
}
