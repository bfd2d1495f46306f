package supervised

import (
	"context"
	"math"
	"slices"

	"msnsweep/internal/compute"
)

// A validator holds what scores weights on the validation examples. It is made on first use.
type validator struct {
	single  compute.Pool
	outputs []float32
}

func (p *problem) validationExamples() int { return len(p.validation.Inputs) / p.net.Input.Size() }

func (p *problem) ValidationCost() float64 {
	// The engine does about so many operations in the time that the host takes to judge an output or move a weight.
	const perOutput, perWeight = 500, 300
	host := perOutput*p.validationExamples()*p.net.Output.Size() + perWeight*p.net.Parameters
	return float64(p.validationExamples()) + float64(host)/p.net.FLOP()
}

func (p *problem) Validate(ctx context.Context, weights []float64) (loss, accuracy float64, err error) {
	v := &p.validator
	if v.single == nil {
		if v.single, err = p.newPool(1, p.validation); err != nil {
			return 0, 0, err
		}
		v.outputs = make([]float32, p.validationExamples()*p.net.Output.Size())
	}
	if err := v.single.Write(0, p.narrow(weights)); err != nil {
		return 0, 0, err
	}
	if err := v.single.Outputs(ctx, []int{0}, v.outputs); err != nil {
		return 0, 0, err
	}
	if len(p.validation.Labels) == 0 {
		return squaredError(v.outputs, p.validation.Targets), math.NaN(), nil
	}
	loss, accuracy = judgeClasses(v.outputs, p.validation.Labels)
	return loss, accuracy, nil
}

func squaredError(outputs, targets []float32) float64 {
	sum := 0.0
	for i, target := range targets {
		miss := float64(outputs[i]) - float64(target)
		sum += miss * miss
	}
	return sum / float64(len(targets))
}

func crossEntropy(logits []float32, label int32) float64 {
	highest, sum := float64(slices.Max(logits)), 0.0
	for _, logit := range logits {
		sum += math.Exp(float64(logit) - highest)
	}
	return math.Log(sum) + highest - float64(logits[label])
}

// judgeClasses counts an example whose outputs are not all numbers as wrong.
func judgeClasses(outputs []float32, labels []int32) (loss, accuracy float64) {
	classes, right := len(outputs)/len(labels), 0
	for i, label := range labels {
		logits := outputs[i*classes:][:classes]
		// Max is NaN if any output is, and Index finds no NaN.
		if slices.Index(logits, slices.Max(logits)) == int(label) {
			right++
		}
		loss += crossEntropy(logits, label)
	}
	return loss / float64(len(labels)), float64(right) / float64(len(labels))
}
