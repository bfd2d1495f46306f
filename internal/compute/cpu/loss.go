package cpu

// addLosses adds the losses of the examples in a group, whose first has that number, to a sum.
func (p *pool) addLosses(sum float64, s *softmax, cells []float32, first, count int) float64 {
	outputs := p.net.Output.Size()
	if targets := p.examples.Targets; len(targets) > 0 {
		for lane := range count {
			sum += squaredError(cells[lane:], lanes, targets[(first+lane)*outputs:][:outputs])
		}
		return sum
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
		return squaredError(outputs, 1, p.examples.Targets)
	}
	top, logSum := logSumExp(outputs, len(outputs), 1)
	return crossEntropy(top, logSum, outputs[p.examples.Labels[0]])
}

func crossEntropy(top float32, logSum float64, logit float32) float64 {
	return logSum + (float64(top) - float64(logit))
}

// squaredError is the mean over one example's outputs, which lie a stride apart.
func squaredError(outputs []float32, stride int, targets []float32) float64 {
	sum := 0.0
	for i, target := range targets {
		miss := float64(outputs[i*stride]) - float64(target)
		sum += float64(miss * miss) // the conversion forbids a fused multiply-add, so that processors agree
	}
	return sum / float64(len(targets))
}
