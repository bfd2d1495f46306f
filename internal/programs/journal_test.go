package programs

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"msnsweep/internal/design"
	"msnsweep/optimizers"
)

func TestAnAnswerIsJournalledWhileTheNextIsAtWork(t *testing.T) {
	t.Parallel()
	s := newScript(t, `sleep 0.02; while [ $x = 5 ] && [ ! -e go ]; do sleep 0.02; done; echo $x`, slowHint)
	trials, heard := wholeNumbers(0, 8), 0
	trials.Answered = func(int) {
		if heard++; heard == 5 {
			if got := s.journalled(); got != 5 {
				t.Errorf("%d are in the journal, want 5", got)
			}
			write(t, s.dir, "go", "")
		}
	}
	sim := s.open()
	if err := errors.Join(sim.Simulate(t.Context(), trials), sim.Close()); err != nil {
		t.Fatal(err)
	}

	// Damage the first record and cut the last, as a crash might.
	paths, _ := filepath.Glob(filepath.Join(s.setup.Journal, "*"))
	data, _ := os.ReadFile(paths[0])
	data[20] ^= 1
	write(t, "", paths[0], string(data[:len(data)-5]))
	sim = s.open()
	s.simulate(sim, 0, 8, nil)
	wantNoted(t, s.dir, "points", 9+2)
	if got := sim.Replayed(); got < 7*20*time.Millisecond {
		t.Errorf("seven evaluations of 20 ms are said to have cost %v", got)
	}
}

func TestReplayedTimeIsWallTime(t *testing.T) {
	t.Parallel()
	s := newScript(t, `sleep 0.2; echo $x`, slowHint)
	s.setup.Cores = 4
	sim, began := s.open(), time.Now()
	s.simulate(sim, 0, 11, nil)
	took := time.Since(began)
	s.close(sim)
	sim = s.open()
	s.simulate(sim, 0, 11, nil)
	if got := sim.Replayed(); got < 3*200*time.Millisecond || got > took {
		t.Errorf("a batch of %v is said to have cost %v", took, got)
	}
}

func TestACheckThatGaveNoValueIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := newScript(t, `sleep 0.02; if [ $x = 1 ] && [ ! -e licence ]; then echo nan; else echo $x; fi`, slowHint)
	trials := wholeNumbers(0, 1)
	trials.Repeat = true
	for range 2 {
		sim := s.open()
		if err := errors.Join(sim.Simulate(t.Context(), trials), sim.Close()); err != nil {
			t.Fatal(err)
		}
		write(t, s.dir, "licence", "")
	}
	wantNoted(t, s.dir, "points", 3)
	if got := trials.Outputs[1][0]; got != 1 {
		t.Errorf("got %v, want 1", got)
	}
}

func TestAnswersAroundAStopAreNotKept(t *testing.T) {
	t.Parallel()
	// The solver of design 3 is killed, and the wrapper answers with a penalty.
	s := newScript(t, `sleep 0.02
if [ $x = 3 ] && [ ! -e killed ]; then
	while [ ! -e kill ]; do sleep 0.02; done
	echo 1e9; echo > killed
elif [ $x = 4 ] && [ ! -e resumed ]; then sleep 600
else echo $x; fi`, slowHint)
	stop := make(chan struct{})
	s.setup.Stop = stop
	sim := s.open()
	sim.pace.add(evidence, evidence*time.Hour, false) // for the longest quarantine
	go func() {
		defer close(stop)
		eventually(t, "three are journalled", func() bool { return s.journalled() == 3 })
		write(t, s.dir, "kill", "")
		eventually(t, "the solver is killed", func() bool { return s.count("points") == 5 })
	}()
	if err := sim.Simulate(t.Context(), wholeNumbers(0, 5)); !errors.Is(err, errStopped) {
		t.Errorf("got %v, want the stop", err)
	}
	if err := sim.Settle(t.Context()); !errors.Is(err, errStopped) {
		t.Errorf("Settle gave %v, want the stop", err)
	}
	s.close(sim)

	write(t, s.dir, "resumed", "")
	s.setup.Stop = nil
	s.simulate(s.open(), 0, 5, nil)
	wantNoted(t, s.dir, "points", 5+3)
}

func TestAFastProgramIsTrustedAfterAStopOnlyIfItAnswersAsBefore(t *testing.T) {
	t.Parallel()
	s := newScript(t, `if [ -e killed ]; then echo 1e9; else echo $x; fi`, nil)
	stop := make(chan struct{})
	s.setup.Stop = stop
	sim := s.open()
	sim.pace.add(1e6, time.Second, false)
	s.simulate(sim, 1, 5, nil)
	close(stop)
	if err := sim.Settle(t.Context()); err != nil {
		t.Error(err)
	}
	write(t, s.dir, "killed", "")
	if err := sim.Settle(t.Context()); !errors.Is(err, errStopped) {
		t.Errorf("got %v, want the stop", err)
	}
}

func TestWhichRecordAnswersATrial(t *testing.T) {
	dir := t.TempDir()
	trialsOf := func(repeat bool, seeds ...uint32) *design.Trials {
		trials := &design.Trials{Seeds: seeds, Repeat: repeat, Faults: make([]string, len(seeds))}
		for _, seed := range seeds {
			trials.Designs = append(trials.Designs, []float64{1, 2})
			trials.Outputs = append(trials.Outputs, []float64{float64(seed), math.Inf(-1)})
		}
		return trials
	}
	written := []*record{
		newRecord(trialsOf(false, 1), 0, 0), newRecord(trialsOf(false, 2), 0, 0), newRecord(trialsOf(true, 3), 0, 0),
	}
	j := &journal{dir: dir}
	if err := j.write(written, true); err != nil {
		t.Fatal(err)
	}
	j.close()
	if misread := decodeVersion1(encodeRecords(slices.Repeat(written, 100))); len(misread) > 0 {
		t.Errorf("release 0.1.0 would find %d records in them", len(misread))
	}

	for name, c := range map[string]struct {
		trials *design.Trials
		noisy  bool
		// want has the seed of each one's record, or 0.
		want []float64
	}{
		"own seed first": {trialsOf(false, 9, 1, 3), false, []float64{2, 1, 0}},
		"noisy":          {trialsOf(false, 9, 1), true, []float64{0, 1}},
		"repeat":         {trialsOf(true, 1, 9, 3, 3), false, []float64{0, 0, 3, 0}},
	} {
		j, err := openJournal(dir)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]float64, len(c.want))
		for i, found := range j.replay(c.trials, c.noisy) {
			if found != nil {
				c.trials.Outputs[i] = make([]float64, 2)
				found.answer(c.trials, i)
				got[i] = c.trials.Outputs[i][0]
				if !math.IsInf(c.trials.Outputs[i][1], -1) {
					t.Errorf("%s: the outputs are %v", name, c.trials.Outputs[i])
				}
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestAJournalOfVersion1IsReplayed(t *testing.T) {
	s := newScript(t, "exit 1", nil)
	key := version1Key([]float64{7})
	data, _ := binary.Append(nil, binary.LittleEndian, [3]uint64{key[0], key[1], math.Float64bits(7)})
	write(t, s.setup.Journal, "CBME64UO", string(binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))))
	s.simulate(s.open(), 7, 7, nil)
}

func TestADivergentReplayIsNamedOnce(t *testing.T) {
	setup := optimizers.Setup{Journal: filepath.Join(t.TempDir(), "journal"), MaxSteps: 5}
	// attempt asks for each point, and is told the value that follows it.
	attempt := func(setup optimizers.Setup, pointsAndValues ...float64) error {
		check, err := newReplayCheck(setup)
		if err != nil {
			t.Fatal(err)
		}
		defer check.close()
		for pair := range slices.Chunk(pointsAndValues, 2) {
			if err := check.asked(pair[:1]); err != nil {
				return err
			}
			check.told(pair[1:])
		}
		return nil
	}
	if err := errors.Join(attempt(setup, 1, 10), attempt(setup, 2, 20)); err != nil {
		t.Errorf("a run without a journal gave %v", err)
	}
	write(t, setup.Journal, "of the objective", "")
	larger := setup
	larger.MaxSteps++
	err := errors.Join(
		attempt(setup, 1, 10, 2, 20), attempt(setup, 1, 10, 2, 20, 3, 30), attempt(larger, 4, 40),
		attempt(setup, 1, 11, 5, 50), // another value explains other points
	)
	if err != nil {
		t.Error(err)
	}
	wantError(t, attempt(setup, 1, 10, 2, 20, 4, 40), "diverges in batch 3", "seed")
	if err := attempt(setup, 6, 60); err != nil {
		t.Errorf("the next attempt gave %v", err)
	}
}
