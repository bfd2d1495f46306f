// Package dataset is the problem of fitting a network to a user's own table, arrays or IDX files.
//
// The files are read into sources, a part is held out, an encoding is fitted to the training part alone, and
// both parts are encoded with it. The result is a set, which all of a process's runs share.
package dataset

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"msnsweep/internal/compute"
	"msnsweep/internal/problems/supervised"
	"msnsweep/internal/safefile"
	"msnsweep/param"
	"msnsweep/problems"
)

func init() {
	problems.Register(problems.Definition{
		Name:     "dataset",
		Help:     "a network's loss on your own table, arrays or images, in classification or regression",
		Revision: 1,
		Params:   specs,
		Inspect:  inspect,
		Describe: describe,
		CheckFiles: func(params param.Values, _ string) error {
			_, err := reopen(params)
			return err
		},
		New: newProblem,
	})
}

// findings are what a sweep keeps of the files, so that only runs need them.
type findings struct {
	// Digests has the fingerprint of train, and of validation and start if they are given.
	Digests map[string]string `json:"digests"`
	// Stamp has the files' sizes and times, which tell a process whether it has read them already.
	Stamp      string        `json:"stamp"`
	Network    string        `json:"network"`
	Input      compute.Shape `json:"input"`
	Training   int           `json:"training"`
	Validation int           `json:"validation"`
	Classifies bool          `json:"classifies"`
	// ReadingBytes is the memory that reading the files takes for a moment.
	ReadingBytes int64 `json:"reading_bytes"`
}

// A job is a set, the network that learns it, and the weights that it starts from, if any.
type job struct {
	*set
	net     *compute.Network
	start   []float32
	digests map[string]string
}

// open reads the files, unless the process has read them with that stamp.
func open(params param.Values, stamp string) (*job, error) {
	s, err := settingsOf(params)
	if err != nil {
		return nil, err
	}
	layers := params.Text("network")
	start, err := supervised.ReadStart(params)
	if err != nil {
		return nil, err
	}
	if start != nil {
		s.inheritedJSON = start.Metadata[encodingKey]
		if own := start.Metadata[supervised.NetworkKey]; own != "" && param.Fold(layers) == auto {
			layers = own
		}
	}
	s.outputs = outputsOf(layers)
	j := &job{}
	if j.set, err = sets.get(s, stamp); err != nil {
		return nil, err
	}
	if j.net, err = j.fitNetwork(layers); err != nil {
		return nil, err
	}
	if examples, given := params["examples"].(int); given && examples > len(j.trainingRows) {
		return nil, fmt.Errorf("examples is %d, but there are only %d for training", examples, len(j.trainingRows))
	}
	j.digests = maps.Clone(j.set.digests)
	if start != nil {
		if err := j.checkUnseen(start.Metadata); err != nil {
			return nil, err
		}
		j.digests["start"] = start.Digest
		j.start, err = start.Weights(j.net)
	}
	return j, err
}

func stampOf(paths ...string) (stamp string) {
	for _, path := range paths {
		if info, err := safefile.Stat(path); err == nil {
			stamp += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamp
}

func inspect(params param.Values) (problems.Inspection, error) {
	stamp := stampOf(params.Text("train"), params.Text("validation"))
	j, err := open(params, stamp)
	if err != nil {
		return problems.Inspection{}, err
	}
	identity := map[string]any{"network": j.net.String(), "task": j.encoding.task()}
	for key, digest := range j.digests {
		identity[key+"_content"] = digest
	}
	if j.encoding.Predicted != nil {
		identity["column"] = joinNames(j.encoding.Predicted)
	}
	if j.holdout > 0 {
		identity["holdout"] = j.holdout
	}
	found, err := json.Marshal(findings{
		Digests: j.digests, Stamp: stamp, Network: j.net.String(), Input: j.net.Input,
		Classifies: j.encoding.Classes != nil,
		Training:   len(j.trainingRows), Validation: j.validationCount, ReadingBytes: j.readingBytes,
	})
	summary := j.summary(filepath.Base(params.Text("train")))
	return problems.Inspection{Identity: identity, Findings: string(found), Summary: summary}, err
}

func findingsOf(params param.Values) (found findings, err error) {
	text, inspected := params[problems.FindingsKey].(string)
	if !inspected {
		return found, errNoTrain
	}
	return found, json.Unmarshal([]byte(text), &found)
}

// reopen returns the job only if the files are still those that were inspected.
func reopen(params param.Values) (*job, error) {
	found, err := findingsOf(params)
	if err != nil {
		return nil, err
	}
	j, err := open(params, found.Stamp)
	if err != nil {
		return nil, fmt.Errorf("the files have changed since the sweep was started: %w", err)
	}
	for _, key := range slices.Sorted(maps.Keys(found.Digests)) {
		if j.digests[key] != found.Digests[key] {
			return nil, supervised.Changed(params.Text(key))
		}
	}
	return j, nil
}

func describe(params param.Values) (problems.Traits, error) {
	found, err := findingsOf(params)
	if err != nil {
		return problems.Traits{}, err
	}
	net, err := compute.Parse(found.Network, found.Input)
	if err != nil {
		return problems.Traits{}, err
	}
	examples, isSubset := params["examples"].(int)
	if !isSubset {
		examples = found.Training
	}
	traits := supervised.Traits(net, examples, found.Validation, params)
	traits.Classifies = found.Classifies
	setBytes := 4 * int64(net.Input.Size()+net.Output.Size()+1) * int64(found.Training+found.Validation)
	if isSubset {
		traits.Memory += setBytes
	}
	traits.Memory = max(traits.Memory, found.ReadingBytes+setBytes)
	if target, given := params["target"].(float64); given {
		traits.Target = &target
	}
	return traits, nil
}

func newProblem(setup problems.Setup) (problems.Problem, error) {
	j, err := reopen(setup.Params)
	if err != nil {
		return nil, err
	}
	task := supervised.Task{Net: j.net, Training: j.training, Validation: j.validation, Start: j.start, Keep: j.set}
	rows := j.trainingRows
	if examples, isSubset := setup.Params["examples"].(int); isSubset {
		picked := make([]int32, examples)
		rows = make([]int32, examples)
		for i, number := range supervised.Pick(setup.Seed, examples, len(j.trainingRows)) {
			picked[i], rows[i] = int32(number), j.trainingRows[number]
		}
		task.Training = compute.Examples{Inputs: make([]float32, 0, examples*j.net.Input.Size())}
		task.Training.Gather(j.training, picked, j.net.Input.Size())
	}
	task.Metadata = map[string]string{
		encodingKey: j.encodingJSON, trainDigestKey: j.digests["train"], trainingRowsKey: rowMask(rows, j.fileRows),
	}
	if j.heldOut != "" {
		task.Metadata[validationRowsKey] = j.heldOut
	}
	return supervised.New(setup, task)
}
