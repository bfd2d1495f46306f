//go:build !amd64

package cpu

func correlate(c *correlation)   { correlateGo(c) }
func reverse(r *reversal)        { reverseGo(r) }
func distribute(d *distribution) { distributeGo(d) }
func total(t *totalling)         { totalGo(t) }
