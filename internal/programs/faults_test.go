package programs

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/design"
)

var slowHint = map[string]any{"seconds": 1.0}

func TestAccidentsLeaveNoTrace(t *testing.T) {
	t.Parallel()
	for name, body := range map[string]string{
		// Three calls in ten, in runs of up to six.
		"crashes":   `c=$(($(wc -l < points) % 30)); case $c in 1|2|3|4|5|6|11|17|23) exit 1;; esac; echo $x`,
		"words":     `[ $(($(wc -l < points) % 7)) = 0 ] && echo "warning: mesh refined"; echo $x`,
		"chatter":   `echo $x; echo done`,
		"one point": `echo $x; exit`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScript(t, body, nil)
			s.setup.Cores = 2
			sim := s.open()
			for first := 0; first < 90; first += 30 {
				s.simulate(sim, first, first+29, nil)
			}
			s.close(sim)
		})
	}
}

func TestACrashThatFollowsFromTheSeedIsAnAccident(t *testing.T) {
	t.Parallel()
	s := newScript(t, `set -- $x; [ $(($2 % 5)) = 0 ] && exit 1; echo $1`, map[string]any{"send_seed": true})
	s.simulate(s.open(), 0, 29, nil)
}

func TestADesignThatAlwaysFailsIsNamedAndJournalled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		failure, fault string
		mostAttempts   int
	}{
		"crash":     {"echo mesh too coarse >&2; exit 3", "(exit status 3); its stderr ends:\nmesh too coarse", 8},
		"exit":      {"exit", "(exit status 0)", 9},
		"no number": {"echo ERROR; continue", `"ERROR", which is not a number`, 8},
		"hang":      {"sleep 600", "timeout of 3s", 1 + timeoutAttempts},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScript(t, "sleep 0.002; [ $x = 7 ] && { "+c.failure+"; }; echo $x", map[string]any{"timeout": 3.0})
			isBad := func(x int) bool { return x == 7 }
			sim := s.open()
			wantError(t, errors.New(s.simulate(sim, 0, 19, isBad).Faults[7]), c.fault)
			s.close(sim)
			points := noted(s.dir, "points")
			if attempts := strings.Count("\n"+strings.Join(points, "\n\n")+"\n", "\n7\n"); attempts > c.mostAttempts {
				t.Errorf("it was tried %d times", attempts)
			}
			wantError(t, errors.New(s.simulate(s.open(), 7, 7, isBad).Faults[0]), c.fault)
			wantNoted(t, s.dir, "points", len(points))
		})
	}
}

func TestAProgramThatCrashesInMostOfTheBoxIsSearched(t *testing.T) {
	t.Parallel()
	s := newScript(t, `[ ${x%.*} -lt 850 ] && exit 1; echo $x`, nil)
	sim, isBad := s.open(), func(x int) bool { return x < 850 }
	s.simulate(sim, 1, 1, isBad)
	s.simulate(sim, 845, 854, isBad)
}

func TestAProgramThatNeverGivesAValueFailsTheRun(t *testing.T) {
	t.Parallel()
	for role, want := range map[string][]string{
		"crash":            {"no value at any point", "exit status 3", "division by zero"},
		"print:loss=1.5\n": {`"loss=1.5"`, "not a number"},
		"print:1 2\n":      {`"1 2"`, "2 numbers"},
		"hang":             {"timeout of 200ms", "flush"},
	} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			dir, table := t.TempDir(), tableOf(role, nil)
			if role == "hang" {
				table["timeout"] = "200ms"
			}
			s := &script{T: t, dir: dir, table: table}
			err := s.open().Simulate(t.Context(), wholeNumbers(0, 9))
			wantError(t, err, want...)
			if starts := s.count("starts"); starts > 2*mostTried || len(err.Error()) > 2*stderrKept {
				t.Errorf("%d starts, and a message of %d bytes", starts, len(err.Error()))
			}
			wantAllGone(t, dir)
		})
	}
}

const licensed = `sleep 0.002; [ -e down ] && { echo no licence >&2; exit 1; }; echo $x`

func TestAnOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	s := newScript(t, licensed, nil)
	sim := s.open()
	s.simulate(sim, 0, 29, nil)
	write(t, s.dir, "down", "")
	go func() {
		eventually(t, "the good design has failed too", func() bool {
			return strings.Count(strings.Join(noted(s.dir, "points"), " ")+" ", " 0 ") >= 3
		})
		os.Remove(filepath.Join(s.dir, "down"))
	}()
	s.simulate(sim, 30, 34, nil)
}

func TestALastingOutageFailsTheRunAndBlamesNoDesign(t *testing.T) {
	t.Parallel()
	s := newScript(t, licensed, nil)
	sim := s.open()
	s.simulate(sim, 0, 29, nil)
	write(t, s.dir, "down", "")
	wantError(t, sim.Simulate(t.Context(), wholeNumbers(30, 34)), "stopped working", "no licence")
	s.close(sim)

	os.Remove(filepath.Join(s.dir, "down"))
	before := s.count("points")
	s.simulate(s.open(), 0, 34, nil)
	if paid := s.count("points") - before; paid >= 30 {
		t.Errorf("%d of 35 were evaluated again", paid)
	}
}

func TestAChildThatReadsTheInputGetsNoPoints(t *testing.T) {
	t.Parallel()
	for name, amount := range map[string]string{"all": "bs=4096", "one": "bs=3"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			needLinux(t)
			// The child opens the pipe anew, so that it alone does not wait for input.
			s := newScript(t, "[ $x = 45 ] && dd iflag=nonblock count=1 "+amount+" if=/dev/stdin > eaten; echo $x", nil)
			sim := s.open()
			sim.pace.add(1e6, time.Second, false) // as on a machine that is not busy with other tests
			s.simulate(sim, 10, 39, nil)
			s.simulate(sim, 40, 69, nil)
			s.simulate(sim, 40, 69, nil)
			s.close(sim)
			wantNoted(t, s.dir, "starts", 2)
			if s.journalled() > 0 {
				t.Error("a fast program has a journal")
			}
		})
	}
}

func TestAStrayNumberIsNoticedAndNothingIsKept(t *testing.T) {
	t.Parallel()
	const stray = `[ $n = 4 ] && echo 0; sleep 0.05; echo $x`
	for name, command := range map[string][]any{
		"alone": list("sh", "f.sh"), "behind a pipe": list("sh", "-c", "cat | sh f.sh"),
		"banner": list("sh", "-c", "echo 0; exec sh f.sh"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newScript(t, stray, map[string]any{"command": command, "seconds": 0.05})
			trials := wholeNumbers(1, 200)
			trials.Answered = func(i int) {
				if trials.Outputs[i][0] != trials.Designs[i][0] {
					t.Errorf("design %v is trusted to have the value %v", trials.Designs[i], trials.Outputs[i])
				}
			}
			err := s.open().Simulate(t.Context(), trials)
			if !isA[design.SpoiltError](err) || s.journalled() > 0 || s.count("points") > 50 {
				t.Errorf("got %v after %d points, with %d in the journal", err, s.count("points"), s.journalled())
			}
		})
	}
}

func TestAttemptsFollowTheAccidentRate(t *testing.T) {
	crash, hang := &failure{cause: errEnded}, &failure{cause: errTimeout}
	for _, c := range []struct {
		tally   tally
		failure *failure
		want    int
	}{
		{tally{answers: 1000}, crash, minAttempts},
		{tally{answers: 700, accidents: 300}, crash, 14},
		{tally{answers: 10}, &failure{cause: errEnded, took: time.Hour}, minAttempts},
		{tally{answers: 700, accidents: 300}, hang, timeoutAttempts},
	} {
		if got := c.tally.attempts(c.failure); got != c.want {
			t.Errorf("%+v gives %+v %d attempts, want %d", c.tally, c.failure, got, c.want)
		}
	}
}
