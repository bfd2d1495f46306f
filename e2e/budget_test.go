package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/results"
	"msnsweep/internal/rig"
)

// expectLongRuns checks that a folder has the reference's runs, and that its report and export show no others.
func (u *user) expectLongRuns(dir, reference string) {
	u.Helper()
	got, _ := u.runs(dir)
	want, _ := u.runs(reference)
	for id := range want {
		if got[id] != want[id] {
			u.Fatalf("run %s:\n got %.600s\nwant %.600s", id, got[id], want[id])
		}
	}
	for _, command := range []string{"report --format markdown", "export --format ioh"} {
		view := func(dir string) string {
			return u.expect(0, "msnsweep "+command+" "+dir+" | grep -v -e 'replace the earlier' -e '^$' -e '# Notes'")
		}
		if got, want := view(dir), view(reference); got != want {
			u.Fatalf("%s:\n got %.3000s\nwant %.3000s", command, got, want)
		}
	}
	u.expect(0, "msnsweep status "+dir, fmt.Sprintf("%[1]d of %[1]d runs done", len(want)))
}

// paid returns how many points the objective has answered for searches since the last call.
// It leaves out the processes that confirmed a best point, or scored an earlier best again.
func (u *user) paid() (count int) {
	var bests []string
	for _, dir := range []string{"out/slow", "long"} {
		_, err := results.Folder{Dir: u.path(dir)}.ScanRuns(results.Outcomes, func(row *results.Row) error {
			bests = append(bests, fmt.Sprint(row.BestValue))
			return nil
		})
		u.check(err)
	}
	byProcess := map[string][]string{}
	for line := range strings.Lines(u.read("paid.log")) {
		process, point, _ := strings.Cut(strings.TrimSpace(line), " ")
		byProcess[process] = append(byProcess[process], point)
	}
	// A best that one command of several has found is scored again by the next.
	known := u.earlierBests
	for _, points := range byProcess {
		for _, best := range bests {
			if slices.Min(points) != slices.Max(points) && slices.Contains(points, best) {
				known = append(known, best)
			}
		}
	}
	for _, points := range byProcess {
		confirmed := len(points) > 1 && slices.Min(points) == slices.Max(points) && slices.Contains(bests, points[0])
		rescored := len(points) == 1 && slices.Contains(known, points[0])
		if !confirmed && !rescored {
			count += len(points)
		}
	}
	u.write("paid.log", "")
	u.earlierBests = bests
	return count
}

// writeSlowSweep writes slow.toml. Its objective is slow enough for a journal, and logs its points.
func (u *user) writeSlowSweep(algorithms, problemKeys string) {
	u.write("slow.sh",
		`while read -r x _; do sleep 0.005; echo "$$ $x" >>'`+u.path("paid.log")+`'; echo "$x"; done`)
	// A walk down the first coordinate, which knows nothing of its budget.
	u.write("walker.sh", `read -r _
n=10; while echo "-0.$n 0"; read -r _; do n=$((n + 1)); done`)
	// The same, with a stride that depends on the budget once it has made ten steps. It names no cap.
	u.write("planner.sh", `read -r run; budget=$(echo "$run" | sed 's/.*bounds.*:\([0-9]*\),"params.*/\1/')
n=10; while echo "-0.$n $((n < 20 ? 0 : budget))e-3"; read -r _; do n=$((n + 1)); done`)
	u.write("slow.toml", fmt.Sprintf(`seeds = 1
population = 5
max_evaluations = 23
algorithm = [%s]
problem = [{name = "slow", command = ["sh", "slow.sh"], bounds = [[-1, 1], [-1, 1]], processes = 1%s}]
`, algorithms, problemKeys))
}

const walkerTable = `{name = "walker", command = ["sh", "walker.sh"]}`

func TestALargerBudgetRedoesNoSolvedRunAndKeepsNoFileForCheapOnes(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const sweep = "msnsweep run --device cpu --seeds 3 --algorithms msn,de,sa,lshade --problems ackley,easom,bukin6 "
	u.expect(0, sweep+"--max-evaluations 777 --out grown")
	u.expect(0, sweep+"--max-evaluations 3000 --out long")
	u.expect(0, "msnsweep run grown --max-evaluations 3000",
		"needed no more than this budget", "replayed from the start",
		"9 runs will start again, as the algorithm may plan by its budget: lshade", "replace the earlier ones")
	u.expectLongRuns("grown", "long")
	if kept := u.glob("grown/c*/*"); len(kept) > 0 {
		t.Errorf("cheap runs left %q", kept)
	}

	// A run that is taken over is not made again: its row has the very same time.
	times := map[string]int{}
	_, err := results.Folder{Dir: u.path("grown")}.ScanRuns(results.Outcomes, func(row *results.Row) error {
		if row.Solved && row.Evaluations < 777 && row.Algorithm != "lshade" {
			times[fmt.Sprint(row.Algorithm, row.Problem, row.Seed, row.Seconds)]++
		}
		return nil
	})
	u.check(err)
	for run, rows := range times {
		if rows != 2 {
			t.Errorf("%s was made again", run)
		}
	}
	if len(times) == 0 {
		t.Error("no run was solved")
	}
}

func TestALargerBudgetPaysOnlyForTheExtraEvaluations(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.writeSlowSweep(`{name = "random"}, `+walkerTable, "")
	u.expect(0, "msnsweep run slow.toml --max-evaluations 60 --out long")
	u.paid()
	u.expect(0, "msnsweep run slow.toml")
	for _, c := range []struct {
		command string
		extra   int
	}{
		{"", 23},
		{"msnsweep run out/slow --max-evaluations 24", 1}, // still within the step that was cut
		{"msnsweep run out/slow --max-steps 8", 16},
		{"sed -i s/23/60/ slow.toml && msnsweep run slow.toml", 20},
	} {
		if c.command != "" {
			u.expect(0, c.command, "1 run will continue", "1 run will start again but pay only for points")
		}
		if paid := u.paid(); paid != 2*c.extra {
			t.Errorf("%q paid for %d evaluations, want %d", c.command, paid, 2*c.extra)
		}
	}
	u.expectLongRuns("out/slow", "long")
	if kept := u.glob("out/slow/c*/*"); len(kept) != 3 {
		t.Errorf("want the latest two journals and one checkpoint, got %q", kept)
	}
	u.expectSleepCounted("out/slow")
}

// expectSleepCounted checks that the times of a slow sweep cover the evaluations that came from journals.
func (u *user) expectSleepCounted(dir string) {
	u.Helper()
	_, err := results.Folder{Dir: u.path(dir)}.ScanRuns(results.Outcomes, func(row *results.Row) error {
		if slept := 0.005 * float64(row.Evaluations); row.Seconds < slept {
			u.Errorf("%s took %g s for %d evaluations", row.Algorithm, row.Seconds, row.Evaluations)
		}
		return nil
	})
	u.check(err)
}

func TestSecondsCoverWhatAJournalAnswered(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.writeSlowSweep(`{name = "random"}, `+walkerTable, "")
	const run = "msnsweep run slow.toml --population 40 --max-evaluations "
	u.expect(0, run+"20 && "+run+"40") // both end in the first step
	u.paid()
	u.expect(0, run+"10", "1 run will be replayed from the start but pay only")
	if paid := u.paid(); paid != 0 {
		t.Errorf("a smaller budget paid for %d evaluations", paid)
	}
	u.expectSleepCounted("out/slow")
}

func TestEachOfSeveralLargerBudgetsContinuesTheRun(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.writeSlowSweep(`{name = "random"}`, "")
	u.expect(0, "msnsweep run slow.toml")
	u.paid()
	u.expect(0, "sed -i 's/23/[40, 50, 60]/' slow.toml && msnsweep run slow.toml --jobs 1 --save-every 10ms")
	if paid, want := u.paid(), 40+50+60-3*23; paid != want {
		t.Errorf("paid for %d evaluations, want %d", paid, want)
	}
}

func TestASolvedProgramPaysOnlyForPointsThatItsNewBudgetChanges(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.writeSlowSweep(walkerTable+`, {name = "planner", command = ["sh", "planner.sh"]}`,
		", optimum = -0.3, tolerance = 0.025")
	u.expect(0, "msnsweep run slow.toml && msnsweep run slow.toml --max-evaluations 60 --out long")
	u.paid()
	u.expect(0, "msnsweep run out/slow --max-evaluations 60", "2 runs will start again but pay only", "planner, walker")
	if paid := u.paid(); paid != 9 {
		t.Errorf("paid for %d evaluations, want the planner's 9 new points", paid)
	}
	u.expectSleepCounted("out/slow")
	u.expectLongRuns("out/slow", "long")
}

func TestALargerBudgetContinuesNetworks(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("nets.toml", `seeds = 1
population = 10
algorithm = [{name = "msn"}, {name = "es"}, {name = "sgd"}]
problem = [{name = "mnist", network = "maxpool 7, dense 10", images = 40, target = [0.01, 100]}]`)
	run := "msnsweep run nets.toml --device cpu --data " + computetest.MNIST(t)
	u.expect(0, run+" --max-evaluations 95 && "+run+" --max-evaluations 200 --out long")
	u.expect(0, "mkdir marked && mv out/nets/capped marked/checkpoints")
	u.markCheckpoints("marked")
	u.expect(0, "mv marked/checkpoints out/nets/capped")

	u.expect(0, "msnsweep run out/nets --max-evaluations 200", "2 done, 4 to do", "2 runs will continue", "budget: sgd")
	u.expectResumed("out/nets", 2)
	u.expectLongRuns("out/nets", "long")
	u.expect(0, "cd long/weights && for file in *; do cmp $file ../../out/nets/weights/$file || exit; done")
}

func TestADamagedKeptStateCostsOnlyAReplay(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.writeSlowSweep(`{name = "random"}`, "")
	u.expect(0, "msnsweep run slow.toml && msnsweep run slow.toml --max-evaluations 40 --out long")
	u.expect(0, "truncate -s 99 out/slow/capped/*.checkpoint && truncate -s 99 out/slow/capped/*.journal/*")
	u.expect(0, "msnsweep run out/slow --max-evaluations 40", "is damaged")
	u.expectLongRuns("out/slow", "long")
}

func TestAReportWaitsUntilAllSeedsAreExtended(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const sweep = "msnsweep run --seeds 12 --algorithms de --problems rastrigin "
	u.expect(0, sweep+"--max-steps 44 --out grown && "+sweep+"--max-steps 60 --out long")
	cells := func() string { return u.expect(0, "msnsweep report grown --format csv | cut -d, -f2,6,7 | tail -n +2") }
	before := cells()
	if strings.HasSuffix(before, ",0\n") || strings.HasSuffix(before, ",12\n") {
		t.Fatalf("want some runs solved and some not, got %s", before)
	}

	// A plan that is never submitted leaves only the solved runs under the new budget.
	u.expect(0, "msnsweep plan grown --max-steps 60", "needed no more than this budget")
	if got, want := cells(), strings.Replace(before, "de", "de max_steps=44", 1); got != want {
		t.Errorf("the report has %q, want %q", got, want)
	}
	u.expect(0, "msnsweep report grown", "Shown at the earlier budget", "Missing: ")
	u.expect(0, "msnsweep export grown --format ioh", "Shown at the earlier budget")
	u.expect(0, "mkdir bare && cp -r grown/runs bare && msnsweep report bare", "de max_steps=44",
		"Only some of the seeds")

	u.expect(0, "msnsweep run grown")
	u.expectLongRuns("grown", "long")
	u.expect(0, "cp grown/runs/* bare/runs && msnsweep report bare", "12 runs of 1 algorithm")
}

func TestBudgetsThatAreAnAxisStayInTheReport(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.write("axis.toml", "max_steps = [5, 10]\nalgorithm = [{name = 'de'}]\nproblem = [{name = 'easom'}]")
	u.expect(0, "msnsweep run axis.toml", "de max_steps=5", "de max_steps=10")
	u.expect(0, "rm out/axis/sweep.json && msnsweep report out/axis", "10 runs of 2 algorithms")
}

func TestTheBudgetThatTheUserGivesBinds(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const only = " --seeds 1 --algorithms random --problems easom --tolerance -inf"
	u.expect(0, "msnsweep run paper --max-evaluations 300000"+only,
		"--max-evaluations is the budget: the sweep's max_steps=5000", "population 50; at most 300000 evaluations.")
	u.expect(0, "msnsweep run out/paper --max-steps 7000", "at most 7000 steps.")
	u.expect(0, "msnsweep run out/paper --max-steps 8000 --max-evaluations 500000",
		"max_steps=8000 ends runs of random after 400000 of their 500000 evaluations")
	var spent []int64
	_, err := results.Folder{Dir: u.path("out/paper")}.ScanRuns(results.Outcomes, func(row *results.Row) error {
		spent = append(spent, row.MaxSteps, row.Evaluations)
		return nil
	})
	u.check(err)
	for _, want := range []string{"0 300000", "7000 350000", "8000 400000"} {
		if !strings.Contains(fmt.Sprint(spent), want) {
			t.Errorf("caps on steps and evaluations spent: got %v, want %s among them", spent, want)
		}
	}
}

func TestSmallStepsSpendTheEvaluationsThatTheUserGives(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	const run = "msnsweep run paper-libraries --algorithms de --problems rastrigin --seeds 1 --tolerance=-inf"
	u.expect(0, run+" --max-evaluations 100000", "the sweep's max_steps=5000 could end runs sooner")
	_, err := results.Folder{Dir: u.path("out/paper-libraries")}.ScanRuns(results.Outcomes, func(r *results.Row) error {
		if r.Evaluations != 100000 {
			t.Errorf("%s spent %d evaluations", r.AlgorithmLabel, r.Evaluations)
		}
		return nil
	})
	u.check(err)
}

func TestARunContinuesOnlyFromACheckpointWithinItsBudget(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.writeSlowSweep(`{name = "de", strategy = "inspyred"}`, "")
	u.expect(0, "msnsweep run slow.toml --max-steps 10") // 23 evaluations, and not 50
	u.expect(0, "msnsweep plan out/slow --max-evaluations 41", "1 run will continue")
	u.expect(1, "msnsweep status out/slow", "1 has a checkpoint")
	u.expect(0, "msnsweep run out/slow") // 19 steps, and not 9
	u.expect(0, "rm -r out/slow/capped/*.journal")
	u.expect(0, "msnsweep run out/slow --max-steps 9", "1 run kept nothing that this budget can continue from")
	u.paid()
	u.expect(0, "msnsweep run out/slow --max-evaluations 45", "1 run will continue")
	if paid := u.paid(); paid > 4 { // the journal may know a child
		t.Errorf("paid for %d evaluations, want at most 4", paid)
	}
}

func TestALargerBudgetTakesUpTheReleasesWork(t *testing.T) {
	needReleaseArithmetic(t)
	t.Parallel()
	u := withStoredWork(t)
	const only = " --algorithms de,pso --problems ackley,rastrigin --max-steps 6000"
	u.expect(0, "msnsweep run paper/"+only, "8 done, 0 to do")

	// The unfinished runs go on from their checkpoints, but for lshade's.
	u.markCheckpoints("functions")
	// The release's manifest keeps the reference to the release's optimizers.
	u.expect(0, "mkdir long && cp functions/sweep.json long && msnsweep run long --max-steps 650", "0 done, 22 to do")
	u.expect(0, "msnsweep run functions --max-steps 650", "10 runs will continue", "10 runs kept nothing",
		"budget: lshade")
	u.expectResumed("functions", 10)
	// The runs that went on have kept their rounded counts, and the report says so.
	got, _ := u.runsWith("functions", bestBySteps)
	want, _ := u.runsWith("long", bestBySteps)
	for id := range want {
		if got[id] != want[id] {
			t.Fatalf("run %s:\n got %.600s\nwant %.600s", id, got[id], want[id])
		}
	}
	u.expect(0, "msnsweep report functions", "Evaluations are rounded")
}

func TestALargerBudgetOnSlurmWaitsForTheSmallerAndContinuesIt(t *testing.T) {
	t.Parallel()
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.writeSlowSweep(`{name = "random"}, `+walkerTable, ", optimum = -1, tolerance = [0, 0.85]")
	u.expect(0, "msnsweep run slow.toml --max-evaluations 60 --out long")
	whole := u.paid()

	u.write("gate", "")
	wait := fmt.Sprintf("while [ -e %q ]; do sleep 0.1; done", u.path("gate"))
	u.write("slow.toml", u.read("slow.toml")+"[slurm]\nsetup = ['"+wait+"']")
	first := u.submit("msnsweep plan slow.toml --cpus 1 --tasks 2")
	second := u.submit("msnsweep plan out/slow --max-evaluations 41", "this array waits for it")
	u.openGate()
	cluster.Drain(t, first, second)
	third := "msnsweep plan out/slow --max-evaluations 60"
	u.expect(0, third, "1 done, 3 to do", "1 run will continue", "2 runs will start again but pay only")
	u.expect(1, "msnsweep status out/slow", "3 have a checkpoint")
	cluster.Drain(t, u.submit(third))
	log := u.read("paid.log")
	if paid := u.paid(); paid != whole {
		t.Errorf("paid for %d evaluations, and one long sweep for %d:\n%s", paid, whole, log)
	}
	u.expectLongRuns("out/slow", "long")
}
