package programs

import (
	"context"
	"maps"
	"math"
	"path/filepath"
	"testing"

	"msnsweep/internal/design"
	"msnsweep/problems"
)

// A script is an objective of one number in the shell, which works in dir and has its journal there.
type script struct {
	*testing.T
	dir   string
	table map[string]any
	setup problems.Setup
}

// newScript's body handles the point $x, which is the process's number $n. Every point is noted first.
func newScript(t *testing.T, body string, keys map[string]any) *script {
	s := &script{T: t, dir: t.TempDir()}
	s.table = map[string]any{"command": list("sh", "f.sh"), "bounds": list(list(0.0, 1000.0))}
	maps.Copy(s.table, keys)
	s.setup.Journal = filepath.Join(s.dir, "journal")
	s.rewrite(body)
	return s
}

func (s *script) rewrite(body string) {
	const head = "echo $$ >> starts\nn=0\nwhile read -r x; do\nn=$((n+1))\necho $x >> points\n"
	write(s.T, s.dir, "f.sh", head+body+"\ndone\n")
}

// open starts an attempt at the run.
func (s *script) open() *simulator {
	s.Helper()
	def, rest, err := Objective("f", s.table, &Files{Dir: s.dir})
	if err != nil {
		s.Fatal(err)
	}
	if s.setup.Params, err = def.Params.Resolve(rest, false); err != nil {
		s.Fatal(err)
	}
	o := def.Program.(*objective)
	opened, err := newSimulator(o, design.Spec{Space: o.space(1), Constraints: o.constraints}, s.setup)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = opened.Close() }) // the test has looked at what it cares for
	return opened.(*simulator)
}

func (s *script) count(name string) int { return len(noted(s.dir, name)) }

// journalled is the number of records that another attempt would find.
func (s *script) journalled() (count int) {
	_ = readJournalFiles(s.setup.Journal, journalSuffix, func(data []byte) { count += len(decodeRecords(data)) })
	return count
}

// wholeNumbers are the trials of the designs from first to last.
func wholeNumbers(first, last int) *design.Trials {
	trials := &design.Trials{}
	for x := first; x <= last; x++ {
		trials.Designs = append(trials.Designs, []float64{float64(x)})
		trials.Seeds = append(trials.Seeds, uint32(x))
		trials.Outputs = append(trials.Outputs, []float64{0})
		trials.Faults = append(trials.Faults, "")
	}
	return trials
}

// simulate fails the test unless each design is its own value, or has a fault if it is a bad one.
func (s *script) simulate(sim *simulator, first, last int, isBad func(x int) bool) *design.Trials {
	s.Helper()
	trials := wholeNumbers(first, last)
	if err := sim.Simulate(context.Background(), trials); err != nil {
		s.Fatal(err)
	}
	for i, outputs := range trials.Outputs {
		x := first + i
		bad := isBad != nil && isBad(x)
		if bad != (trials.Faults[i] != "") || bad != math.IsNaN(outputs[0]) || !bad && outputs[0] != float64(x) {
			s.Errorf("design %d has the value %v and the fault %q", x, outputs[0], trials.Faults[i])
		}
	}
	return trials
}

func (s *script) close(sim *simulator) {
	s.Helper()
	if err := sim.Close(); err != nil {
		s.Fatal(err)
	}
}
