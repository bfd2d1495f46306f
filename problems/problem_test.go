package problems

import (
	"testing"

	"msnsweep/param"
)

func TestAProblemWithoutDescribeIsAskedItsDimension(t *testing.T) {
	ackley, err := Registry.Find("ackley")
	if err != nil {
		t.Fatal(err)
	}
	registered := Registry
	Registry = param.Registry[*Definition]{What: registered.What}
	defer func() { Registry = registered }()

	Register(Definition{Name: "bare", Params: ackley.Params, New: ackley.New})
	bare, _ := Registry.Find("bare")
	params, _ := bare.Params.Resolve(map[string]any{"dim": 7}, false)
	if traits, err := bare.Describe(params); err != nil || traits.Dim != 7 {
		t.Errorf("got %+v, %v", traits, err)
	}
}
