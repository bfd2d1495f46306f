package host

import (
	"slices"
	"testing"
)

func TestPlainGoAgreesWithAssembly(t *testing.T) {
	net := dense(t, 101, 203)
	fast := checkOperations(t, New(net, 5, 3, 1), 0.3)
	defer func(was bool) { vectorised = was }(vectorised)
	vectorised = false
	if plain := checkOperations(t, New(net, 5, 3, 1), 0.3); !slices.Equal(fast, plain) {
		t.Errorf("distances are %v in assembly and %v in Go", fast, plain)
	}
	t.Run("definition", TestOperationsFollowTheirDefinition)
	t.Run("undefined terms", TestCanberraSkipsUndefinedTerms)
}
