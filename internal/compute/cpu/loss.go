package cpu

// addLosses adds the losses of the examples in a group, whose first has that number, to a sum.
func (p *pool) addLosses(sum float64, s *softmax, cells []float32, first, count int) float64 {
	outputs := p.net.Output.Size()
	if targets := p.examples.Targets; len(targets) > 0 {
		return sum + squaredErrors(cells, lanes, targets[first*outputs:][:count*outputs], outputs)
	}
	s.logits, s.classes = cells, outputs
	normalise(s)
	for lane, label := range p.examples.Labels[first:][:count] {
		sum += crossEntropy(s.top[lane], s.logSum[lane], cells[int(label)*lanes+lane])
	}
	return sum
}

// singleLoss is the loss of the only example.
func (p *pool) singleLoss(outputs []float32) float64 {
	if len(p.examples.Targets) > 0 {
		return squaredErrors(outputs, 1, p.examples.Targets, len(outputs))
	}
	top, logSum := logSumExp(outputs, len(outputs), 1)
	return crossEntropy(top, logSum, outputs[p.examples.Labels[0]])
}

func crossEntropy(top float32, logSum float64, logit float32) float64 {
	return logSum + (float64(top) - float64(logit))
}

// squaredErrors adds up the examples' means over their outputs. The values lie by output, a stride apart, and
// then by example; the targets by example.
func squaredErrors(values []float32, stride int, targets []float32, outputs int) float64 {
	sum, count := 0.0, len(targets)/outputs
	for output := range outputs {
		for example, value := range values[output*stride:][:count] {
			miss := float64(value) - float64(targets[example*outputs+output])
			sum += float64(miss * miss) // the conversion forbids a fused multiply-add, so that processors agree
		}
	}
	return sum / float64(outputs)
}
