package programs

import (
	"testing"
)

func TestOthersWaitWhileTrialsAreDoneAlone(t *testing.T) {
	// Whoever finds the other at work gives a wrong value.
	lock := t.TempDir() + "/lock"
	body := `if mkdir ` + lock + `; then sleep 0.02; rmdir ` + lock + `; echo $x; else sleep 0.02; echo -1; fi`
	first, second := newScript(t, body, slowHint), newScript(t, body, slowHint)
	first.setup.Cores = 4
	careful, other := first.open(), second.open()
	second.simulate(other, 0, 1, nil)
	if other.Shared() {
		t.Error("a process that was on its own is said to have had company")
	}

	ended := make(chan error)
	go func() { ended <- other.Simulate(t.Context(), wholeNumbers(2, 30)) }()
	trials := wholeNumbers(0, 9)
	trials.Alone = true
	if err := careful.Simulate(t.Context(), trials); err != nil {
		t.Error(err)
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
	for i, outputs := range trials.Outputs {
		if outputs[0] != float64(i) {
			t.Errorf("design %d met another process", i)
		}
	}
	wantNoted(t, first.dir, "starts", 1)

	first.rewrite(`while [ $(wc -l < points) -lt 12 ]; do sleep 0.01; done; echo $x`)
	together := first.open()
	first.simulate(together, 20, 21, nil)
	if careful.Shared() || !together.Shared() {
		t.Errorf("shared is %v alone, and %v for two that wait for each other", careful.Shared(), together.Shared())
	}
}
