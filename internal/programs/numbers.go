package programs

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// appendLine writes numbers so that they are read back exactly.
func appendLine(text []byte, numbers []float64) []byte {
	for _, x := range numbers {
		text = append(strconv.AppendFloat(text, x, 'g', -1, 64), ' ')
	}
	text[len(text)-1] = '\n'
	return text
}

func parseNumber(word []byte) (float64, bool) {
	x, err := strconv.ParseFloat(string(word), 64)
	if err != nil && bytes.EqualFold(word, []byte("-nan")) { // as C prints 0/0
		return math.NaN(), true
	}
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}
