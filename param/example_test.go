package param_test

import (
	"fmt"

	"msnsweep/param"
)

func ExampleSpecs_Resolve() {
	specs := param.Specs{
		param.Float("sigma", 0.1, 0, 1, "step size, as a share of the box"),
		param.Choice("topology", []string{"global", "ring"}, "whose best point a particle follows"),
	}
	values, _ := specs.Resolve(map[string]any{"topology": "Ring"}, false)
	fmt.Println(values.Float("sigma"), values.Text("topology"))

	_, err := specs.Resolve(map[string]any{"sigma": 2}, false)
	fmt.Println(err)
	// Output:
	// 0.1 ring
	// sigma is 2, want a number from 0 to 1
}

// Runs that were stored before there was a momentum still count as those with none.
func ExampleSpec_AsBefore() {
	specs := param.Specs{
		param.Float("rate", 0.1, 0, 1, "learning rate"),
		param.Float("momentum", 0, 0, 1, "share of the last update that is kept").AsBefore(0),
	}
	fmt.Println(specs.Identifying(param.Values{"rate": 0.1, "momentum": 0.0}))
	fmt.Println(specs.Identifying(param.Values{"rate": 0.1, "momentum": 0.9}))
	// Output:
	// map[rate:0.1]
	// map[momentum:0.9 rate:0.1]
}

// Output folders that were started in the first edition keep the rate of 0.5.
func ExampleSpec_Was() {
	specs := param.Specs{param.Float("rate", 0.1, 0, 1, "learning rate").Was(1, 0.5)}
	fmt.Println(specs.In(1).Defaults(false), specs.In(param.Edition).Defaults(false))
	// Output: map[rate:0.5] map[rate:0.1]
}
