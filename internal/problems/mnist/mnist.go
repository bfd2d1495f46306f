// Package mnist is the problem of training a network to classify MNIST's images,
// or those of a data set in the same format. A point is the network's weights,
// and its value the mean cross-entropy on training images that the seed picks.
package mnist

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"msnsweep/internal/compute"
	"msnsweep/internal/problems/supervised"
	"msnsweep/param"
	"msnsweep/problems"
)

var imageShape = compute.Shape{Channels: 1, Height: side, Width: side}

func init() {
	problems.Register(problems.Definition{
		Name:     "mnist",
		Help:     "a network's cross-entropy on handwritten digits, or on other images in MNIST's format",
		Revision: 1,
		Params: append(param.Specs{
			{
				Name: "network", Help: "the network whose weights are searched", Default: "paper",
				Allowed: networksAllowed, Parse: parseNetwork, IsOneValue: supervised.IsLayerList,
			},
			param.Int("images", 2000, 1, 60_000, "how many training images the seed picks"),
			param.Float("target", 0.15, 0, 100, `the loss on those images that solves a run, or "none"`).Or("none"),
			{
				Name: "dataset", Help: "the images; files that are not exactly these are refused",
				Default: published[0].name, Allowed: dataSetsAllowed, Parse: parseDataSet,
			},
		}, supervised.StartSpecs...),
		Inspect:    inspect,
		Describe:   describe,
		FromData:   fromData,
		CheckFiles: checkFiles,
		New:        newProblem,
	})
}

const networksAllowed = `paper, small or a list of layers such as ` +
	`["conv 3x3 8 pad 1", "prelu", "maxpool 2", "dense 10"]`

func parseNetwork(value any) (any, error) {
	text, err := supervised.LayerText(value)
	if err != nil {
		return nil, err
	}
	net, err := compute.Parse(text, imageShape)
	if err == nil && net.Output != (compute.Shape{Channels: classes, Height: 1, Width: 1}) {
		err = errors.New(`it must end in one output for each class, as "dense 10" does`)
	}
	if err != nil {
		return nil, fmt.Errorf("network: %w", err)
	}
	return net.String(), nil
}

const dataSetsAllowed = "mnist, fashion-mnist, or idx- and the fingerprint of your own files"

var ownName = regexp.MustCompile(`^idx-[0-9a-f]{12}$`)

func parseDataSet(value any) (any, error) {
	text, _ := value.(string)
	name := param.Fold(text)
	letters := strings.NewReplacer("-", "", "_", "", " ", "").Replace(name)
	if letters == "fashion" || letters == "fashionmnist" {
		name = "fashion-mnist"
	}
	if _, isPublished := publishedSource(name); !isPublished && !ownName.MatchString(name) {
		return nil, fmt.Errorf("dataset is %s, want %s (leave it out, and --data decides)",
			param.Format(value), dataSetsAllowed)
	}
	return name, nil
}

func fromData(dataDir string) map[string]any {
	if dataDir == "" {
		return nil
	}
	if name := identify(dataDir); name != "" {
		return map[string]any{"dataset": name}
	}
	return nil
}

func checkFiles(params param.Values, dataDir string) error {
	if _, err := loadFor(params, dataDir); err != nil {
		return err
	}
	_, _, err := readStart(params)
	return err
}

// readStart returns the start's weights, or nil, and its digest. Once inspected, the file may not change.
func readStart(params param.Values) (weights []float32, digest string, err error) {
	start, err := supervised.ReadStart(params)
	if start == nil {
		return nil, "", err
	}
	if found, inspected := params[problems.FindingsKey]; inspected && found != start.Digest {
		return nil, "", supervised.Changed(params.Text("start"))
	}
	net, err := compute.Parse(params.Text("network"), imageShape)
	if err != nil {
		return nil, "", err
	}
	weights, err = start.Weights(net)
	return weights, start.Digest, err
}

func inspect(params param.Values) (problems.Inspection, error) {
	weights, digest, err := readStart(params)
	if weights == nil {
		return problems.Inspection{}, err
	}
	return problems.Inspection{Identity: map[string]any{"start_content": digest}, Findings: digest}, nil
}

func loadFor(params param.Values, dataDir string) (dataSet, error) {
	data, err := load(params.Text("dataset"), dataDir)
	if have := len(data.training.labels); err == nil && params.Int("images") > have {
		err = fmt.Errorf("images is %d, but the data set in %s has only %d for training",
			params.Int("images"), dataDir, have)
	}
	return data, err
}

func describe(params param.Values) (problems.Traits, error) {
	net, err := compute.Parse(params.Text("network"), imageShape)
	if err != nil {
		return problems.Traits{}, err
	}
	const training, validation = 60_000, 10_000
	traits := supervised.Traits(net, params.Int("images"), validation, params)
	traits.Memory += (training + validation) * pixels
	traits.Classifies = true
	if target, given := params["target"].(float64); given {
		traits.Target = &target
	}
	return traits, nil
}

func newProblem(setup problems.Setup) (problems.Problem, error) {
	net, err := compute.Parse(setup.Params.Text("network"), imageShape)
	if err != nil {
		return nil, err
	}
	data, err := loadFor(setup.Params, setup.DataDir)
	if err != nil {
		return nil, err
	}
	start, _, err := readStart(setup.Params)
	if err != nil {
		return nil, err
	}
	picked := supervised.Pick(setup.Seed, setup.Params.Int("images"), len(data.training.labels))
	return supervised.New(setup, supervised.Task{
		Net: net, Training: data.training.gather(picked), Validation: data.validation.all(), Start: start,
		Metadata: map[string]string{
			"dataset": setup.Params.Text("dataset"), "input": "N x 1 x 28 x 28, pixels divided by 255",
		},
	})
}
