package cpu

func correlate(c *correlation) {
	switch {
	case useAVX512:
		correlateAVX512(c)
	case useAVX2:
		correlateAVX2(c)
	default:
		correlateGo(c)
	}
}

func reverse(r *reversal) {
	switch {
	case useAVX512:
		reverseAVX512(r)
	case useAVX2:
		reverseAVX2(r)
	default:
		reverseGo(r)
	}
}

func distribute(d *distribution) {
	switch {
	case useAVX512:
		distributeAVX512(d)
	case useAVX2:
		distributeAVX2(d)
	default:
		distributeGo(d)
	}
}

func total(t *totalling) {
	if useAVX2 {
		totalAVX2(t)
	} else {
		totalGo(t)
	}
}

//go:noescape
func correlateAVX2(job *correlation)

//go:noescape
func correlateAVX512(job *correlation)

//go:noescape
func reverseAVX2(job *reversal)

//go:noescape
func reverseAVX512(job *reversal)

//go:noescape
func distributeAVX2(job *distribution)

//go:noescape
func distributeAVX512(job *distribution)

//go:noescape
func totalAVX2(job *totalling)
