package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
	"msnsweep/internal/rig"
	"msnsweep/optimizers"
)

// houses is a table whose price and whose class of price can both be learnt.
func houses(seed uint64, rows int) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	text := "area,age,town,price,class\n"
	for range rows {
		area, age, town := 50+100*rng.Float64(), rng.IntN(80), rng.IntN(3)
		price := 2*area - float64(age) + 40*float64(town) + 10*rng.NormFloat64()
		class := []string{"low", "middle", "high"}[min(max(int(price-110)/60, 0), 2)]
		text += fmt.Sprintf("%.1f,%d,%s,%.2f,%s\n", area, age, []string{"Oslo", "Bern", "Köln"}[town], price, class)
	}
	return text
}

const (
	houseClasses = `[[problem]]
name = "dataset"
train = "houses.csv"
ignore = "price"
network = ["dense 6", "tanh", "dense 3"]
`
	housePrices = `[[problem]]
name = "dataset"
train = "houses.csv"
column = "price"
examples = 100
`
	shortMSN = "seeds = 1\npopulation = 20\nmax_steps = 40\n[[algorithm]]\nname = \"msn\"\n"
)

// stored returns the results of a folder that ran under a cap on steps, or under any if that is 0.
func (p *project) stored(out string, maxSteps int64) (all []results.Result) {
	p.Helper()
	folder := results.Folder{Dir: filepath.Join(p.dir, out)}
	err := folder.ScanResults(func(string, int64) bool { return true }, func(result results.Result) error {
		if maxSteps == 0 || result.MaxSteps == maxSteps {
			all = append(all, result)
		}
		return nil
	})
	if err != nil || len(all) == 0 {
		p.Fatalf("%s has %d results: %v", out, len(all), err)
	}
	return all
}

func weightsOf(out string, result results.Result) string {
	return results.Folder{Dir: out}.WeightsPath(results.RunID(result.CellID, result.Seed))
}

func TestPyTorchGetsTheStoredLossFromTheRawTable(t *testing.T) {
	python := need.Python(t, "torch", "safetensors", "numpy")
	p := newProject(t, map[string]string{"houses.csv": houses(1, 200), "s.toml": shortMSN + houseClasses + housePrices})
	p.call(0, p.binary, "run", "s.toml", "--device", "cpu")
	for _, result := range p.stored("out/s", 0) {
		printed, _ := p.call(0, python, examplePath("dataset", "check.py"), weightsOf("out/s", result), "houses.csv")
		if loss, _ := strconv.ParseFloat(strings.TrimSpace(printed), 64); !(math.Abs(loss/result.BestValue-1) < 1e-4) {
			t.Errorf("%s: PyTorch gets %s, and the row has %v", result.ProblemLabel, printed, result.BestValue)
		}
	}
}

func TestTheDatasetExample(t *testing.T) {
	python := need.Python(t)
	p := newProject(t, nil)
	p.call(0, "cp", examplePath("dataset", "sweep.toml"), ".")
	p.call(0, python, examplePath("dataset", "make_data.py"))
	p.call(0, p.binary, "run", "sweep.toml", "--seeds", "1", "--device", "cpu")
	for _, result := range p.stored("out/plants", 0) {
		if result.ValidationAccuracy < 0.8 {
			t.Errorf("%s reached an accuracy of %v", result.Algorithm, result.ValidationAccuracy)
		}
	}
}

func TestValidationIsRecordedAndNeverSteers(t *testing.T) {
	sweep := shortMSN + houseClasses + "validation = \"test.csv\"\n"
	p := newProject(t, map[string]string{"houses.csv": houses(1, 200), "test.csv": houses(2, 50), "s.toml": sweep})
	run := func(out string, flags ...string) {
		p.call(0, p.binary, append([]string{"run", "s.toml", "--device", "cpu", "--out", out}, flags...)...)
	}
	run("whole")
	run("continued", "--max-steps", "13")
	run("continued")
	p.write("test.csv", houses(3, 500))
	run("other")

	whole, continued, other := p.stored("whole", 40)[0], p.stored("continued", 40)[0], p.stored("other", 40)[0]
	validated := 0
	for _, step := range whole.Trace {
		if step.Validation != nil {
			validated++
		}
	}
	last := whole.Trace[len(whole.Trace)-1].Validation
	if validated < 3 || validated == len(whole.Trace) || last == nil ||
		*last != (results.Validation{Loss: whole.ValidationLoss, Accuracy: whole.ValidationAccuracy}) {
		t.Errorf("%d of %d improvements are validated, the last with %v", validated, len(whole.Trace), last)
	}
	if !reflect.DeepEqual(continued.Trace, whole.Trace) {
		t.Error("a continued run has another trace")
	}
	if !reflect.DeepEqual(p.lines(weightsOf("other", other)), p.lines(weightsOf("whole", whole))) ||
		other.Images != whole.Images || whole.Images > whole.Evaluations*200 {
		t.Errorf("other validation data gave other weights, or %d images for %d", other.Images, whole.Images)
	}
	if other.ValidationLoss == whole.ValidationLoss || other.CellID == whole.CellID {
		t.Error("other validation data gave the same loss or identity")
	}
}

func TestRunsWithoutATargetReadAsFinishedAndNeedNoDataLater(t *testing.T) {
	sweep := shortMSN + "[[algorithm]]\nname = \"sgd\"\n" + houseClasses + housePrices
	p := newProject(t, map[string]string{"houses.csv": houses(1, 200), "s.toml": sweep})
	tables, messages := p.call(0, p.binary, "run", "s.toml", "--device", "cpu")
	p.call(0, "rm", "houses.csv")
	status, _ := p.call(0, p.binary, "status", "out/s")
	outputs := []string{tables, messages, status}
	for _, flags := range []string{"--format=markdown", "--format=latex", "--format=html", "--budget=30"} {
		report, _ := p.call(0, p.binary, "report", "out/s", flags)
		outputs = append(outputs, report)
	}
	for _, output := range outputs {
		if strings.Contains(strings.ToLower(output), "solved") {
			t.Errorf("it speaks of solving:\n%.3000s", output)
		}
	}
	p.wantCells("out/s", 4, map[string]string{"runs": "1", "success_rate": "", "ert_lower_bound": ""})
	if page := outputs[5]; !strings.Contains(tables, "Validation loss") ||
		strings.Count(page, ">validation loss<") != 2 || strings.Count(page, ">validation accuracy (%)<") != 1 {
		t.Errorf("the page or these tables lack the validation:\n%s", tables)
	}
}

func TestEveryOptimizerImprovesOnATrainedStart(t *testing.T) {
	const training = "seeds = 1\nmax_steps = 300\n[[algorithm]]\nname = \"sgd\"\nlr = 0.05\n"
	p := newProject(t, map[string]string{"houses.csv": houses(1, 200), "first.toml": training + houseClasses})
	p.call(0, p.binary, "run", "first.toml")
	first := p.stored("out/first", 0)[0]

	sweep := "seeds = 1\npopulation = 20\nmax_steps = 60\n"
	for _, name := range optimizers.Registry.Names() {
		def, _ := optimizers.Registry.Find(name)
		shape := optimizers.Shape{
			Params: def.Params.Defaults(true), Dim: int(first.Dim), Population: 20,
			Weights: true, MiniBatches: true, Gradients: true,
		}
		if def.Describe != nil {
			if _, err := def.Describe(shape); err != nil {
				continue // it trains no network
			}
		}
		sweep += fmt.Sprintf("[[algorithm]]\nname = %q\n", name)
	}
	p.write("s.toml", sweep+houseClasses+fmt.Sprintf("start = %q\n", weightsOf("out/first", first)))
	p.call(0, p.binary, "run", "s.toml", "--device", "cpu")
	for _, result := range p.stored("out/s", 0) {
		learns := result.Algorithm != "random"
		if result.Trace[0].BestValue > first.BestValue || learns && !(result.BestValue < first.BestValue) {
			t.Errorf("%s went from %v by %v to %v",
				result.Algorithm, first.BestValue, result.Trace[0].BestValue, result.BestValue)
		}
	}
}

func TestTheDataIsKnownByItsContent(t *testing.T) {
	p := newProject(t, map[string]string{"houses.csv": houses(1, 100), "s.toml": shortMSN + houseClasses})
	toDo := func(want string, args ...string) {
		t.Helper()
		if _, messages := p.call(0, p.binary, append(args, "--device", "cpu")...); !strings.Contains(messages, want) {
			t.Errorf("%v: want %q in\n%s", args, want, messages)
		}
	}
	toDo("0 done, 1 to do", "run", "s.toml")
	if err := os.Rename(p.dir, p.dir+" moved"); err != nil {
		t.Fatal(err)
	}
	p.dir += " moved"
	toDo("1 done, 1 to do", "run", "out/s", "--seeds", "2")
	p.call(0, "mv", "houses.csv", "renamed.csv")
	p.write("s.toml", strings.Replace(shortMSN+houseClasses, "houses.csv", "renamed.csv", 1))
	toDo("1 done, 0 to do", "run", "s.toml")
	p.write("renamed.csv", houses(2, 100))
	toDo("0 done, 1 to do", "run", "s.toml")
}

func TestAQueuedTaskRefusesChangedData(t *testing.T) {
	cluster := rig.Slurm(t)
	u := newUser(t, cluster)
	u.write("s.toml", shortMSN+houseClasses)
	u.write("houses.csv", houses(1, 100))
	u.expect(0, "msnsweep plan s.toml --device cpu > job.sh")
	u.write("houses.csv", houses(2, 100))
	cluster.Drain(t, u.submit("cat job.sh"))
	if status, _ := u.command("msnsweep status out/s").CombinedOutput(); !strings.Contains(
		strings.Join(strings.Fields(string(status)), " "), "houses.csv has changed") {
		t.Errorf("the status is\n%s", status)
	}
	cluster.Drain(t, u.submit("msnsweep plan s.toml --device cpu"))
	if runs, _ := u.runs("out/s"); len(runs) != 1 {
		t.Errorf("there are %d runs of the new data", len(runs))
	}
}
