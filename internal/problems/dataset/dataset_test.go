package dataset

import (
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"msnsweep/internal/compute/computetest"
	"msnsweep/internal/compute/cpu"
	"msnsweep/param"
	"msnsweep/problems"
)

type keys = map[string]any

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Errorf("got the error %v, want one with %q", err, phrase)
	}
}

func file(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "data.csv")
	check(t, os.WriteFile(path, []byte(content), 0o666))
	return path
}

func table(t testing.TB, header string, rows int, row func(i int) string) string {
	lines := []string{header}
	for i := range rows {
		lines = append(lines, row(i))
	}
	return file(t, strings.Join(lines, "\n"))
}

func resolve(t testing.TB, given keys) param.Values {
	t.Helper()
	params, err := specs.Resolve(given, false)
	check(t, err)
	return params
}

func try(t testing.TB, given keys) (*job, error) { return open(resolve(t, given), "") }

func must(t testing.TB, given keys) *job {
	t.Helper()
	j, err := try(t, given)
	check(t, err)
	return j
}

func build(t testing.TB, given keys) problems.Problem {
	t.Helper()
	params := resolve(t, given)
	inspection, err := inspect(params)
	check(t, err)
	params[problems.FindingsKey] = inspection.Findings
	p, err := newProblem(problems.Setup{Params: params, Backend: cpu.New(1), Cores: 1})
	check(t, err)
	t.Cleanup(func() { check(t, p.(io.Closer).Close()) })
	return p
}

func TestTheEncodingComesFromTheTrainingPartAlone(t *testing.T) {
	j := must(t, keys{
		"train": file(t,
			"size,fixed,town,price\n1,0.1,Oslo,10.5\n3,0.1,Bern,14.5\n1,0.1,Oslo,10.5\n3,0.1,Bern,14.5\n"),
		"validation": file(t, "price;note;town;fixed;size\n20,5;;Rome;1,1;100\n"),
	})
	if want := []float32{-1, 0, 0, 1, 1, 0, 1, 0}; !slices.Equal(j.training.Inputs[:8], want) ||
		!slices.Equal(j.training.Targets, []float32{-1, 1, -1, 1}) {
		t.Errorf("the training examples are %+v", j.training)
	}
	if !slices.Equal(j.validation.Inputs, []float32{98, 1, 0, 0}) || j.validation.Targets[0] != 4 {
		t.Errorf("the validation examples are %+v", j.validation)
	}

	held := must(t, keys{"train": table(t, "x,y", 50, func(i int) string { return fmt.Sprintf("%d,%d.5", i*i, i) })})
	sum := 0.0
	for _, row := range held.trainingRows {
		sum += float64(row * row)
	}
	if mean := *held.encoding.Columns[0].Mean; len(held.trainingRows) != 40 || math.Abs(mean-sum/40) > 1e-9 {
		t.Errorf("%d rows have the mean %v, want 40 and %v", len(held.trainingRows), mean, sum/40)
	}
}

func TestEachClassGivesItsShareAndKeepsAnExample(t *testing.T) {
	labels := slices.Concat(slices.Repeat([]int32{0}, 80), []int32{1}, slices.Repeat([]int32{2}, 19))
	training, validation := holdOut(100, labels, 0.2, 0)
	counts := make([]int, 3)
	for _, row := range validation {
		counts[labels[row]]++
	}
	if all := slices.Sorted(slices.Values(slices.Concat(training, validation))); !slices.Equal(all, allRows(100)) ||
		!slices.Equal(counts, []int{16, 0, 4}) {
		t.Errorf("the classes gave %v", counts)
	}
	if _, other := holdOut(100, labels, 0.2, 1); slices.Equal(other, validation) {
		t.Error("another split held out the same rows")
	}
}

func TestTheTaskIsNeededOnlyWhereTheColumnLeavesItOpen(t *testing.T) {
	for _, c := range []struct {
		values  string
		given   keys
		classes []string
		fault   string
	}{
		{values: "b a", classes: []string{"a", "b"}},
		{values: "1 -1", classes: []string{"-1", "1"}},
		{values: "0 1 2.0", classes: []string{"0", "1", "2"}},
		{values: "0.5 1 2"},
		{values: "3 10 5", fault: `set task = "classify", with 3 outputs`},
		{values: "3 10 5", given: keys{"network": "dense 3, relu"}, classes: []string{"3", "5", "10"}},
		{values: "3 10 5", given: keys{"network": "dense 1"}},
		{values: "0 1 2", given: keys{"task": "regress"}},
		{values: "1 3", given: keys{"network": "dense 4"}, classes: []string{"0", "1", "2", "3"}},
		{values: "0 1", given: keys{"network": "dense 1"}, fault: `end it in "dense 2", or set task = "regress"`},
		{values: "a b c", given: keys{"network": "dense 9, tanh"}, fault: `layer 1 ("dense 9") gives 9 outputs`},
		{values: "a b", given: keys{"network": "conv 3x3 4, dense 2"}, fault: "layer 1"},
		{values: "a b", given: keys{"task": "regress"}, fault: "a regression needs numbers"},
		{values: "a b", given: keys{"column": "z"}, fault: `no column "z" to predict; its columns are "x", "y"`},
		{values: "a b", given: keys{"examples": 25}, fault: "only 24"},
		{values: "fern Fern moss", fault: `row 2, column "y": "Fern" is elsewhere written "fern"`},
		{values: "NA EU", given: keys{"categorical": "y"}, classes: []string{"EU", "NA"}},
		{values: "a", fault: "nothing to learn"},
	} {
		values := strings.Fields(c.values)
		given := keys{"train": table(t, "x,y", 30, func(i int) string {
			return fmt.Sprint(i, ",",
				values[i%len(values)])
		})}
		maps.Copy(given, c.given)
		j, err := try(t, given)
		if c.fault != "" {
			wantError(t, err, c.fault)
		} else if err != nil || !slices.Equal(j.encoding.Classes, c.classes) {
			t.Errorf("%s with %v: %v, want the classes %v", c.values, c.given, err, c.classes)
		}
	}
}

func TestIDsAreNoInputs(t *testing.T) {
	path := table(t, "Id,name,remark,x,y", 60, func(i int) string {
		return fmt.Sprintf("%d,plant%d,seen by%d,%d,%c", i, i, i%50, i, 'a'+i/30)
	})
	_, err := try(t, keys{"train": path})
	wantError(t, err, `column "remark" has 50 different texts in 60 rows`)
	if j := must(t, keys{"train": path, "ignore": "remark"}); j.net.Input.Size() != 1 ||
		!slices.Equal(j.leftOut, []string{"Id", "name"}) {
		t.Errorf("the input is %v, without %v", j.net.Input, j.leftOut)
	}
}

func TestRowNumbersAreNeitherLearntNorPredicted(t *testing.T) {
	row := func(i int) string { return fmt.Sprintf("%d,%d,%d", i+1, i%7, i/30) }
	for _, name := range []string{"X", "...1"} {
		if j := must(t, keys{"train": table(t, name+",x,y", 60, row)}); !slices.Equal(j.leftOut, []string{name}) {
			t.Errorf("%v were left out, want %s", j.leftOut, name)
		}
	}
	_, err := try(t, keys{"train": table(t, "x,id", 60, func(i int) string { return fmt.Sprint(i%7, ",", i) })})
	wantError(t, err, `"id", only numbers the rows`)
}

func TestManyNumberedClassesAreNotTakenForAmounts(t *testing.T) {
	_, err := try(t, keys{"train": table(t, "x,y", 90, func(i int) string { return fmt.Sprint(i, ",", i%30) })})
	wantError(t, err, "may be classes or amounts")
}

func TestLayersFromPyTorchThatDoNotApplyAreExplained(t *testing.T) {
	path := table(t, "a,b,c,d,y", 30, func(i int) string { return fmt.Sprint(i, ",1,2,3,", i%2) })
	for network, want := range map[string]string{
		"dense 2, softmax":     `layer 2 ("softmax"): leave it out`,
		"conv1d 2 4, dense 2":  `layer 1 ("conv1d 2 4"): it takes a signal`,
		"dropout 0.5, dense 2": "there is no dropout",
	} {
		_, err := try(t, keys{"train": path, "shape": "2x2", "network": network})
		wantError(t, err, want)
	}
}

func TestValidationMustMatchTraining(t *testing.T) {
	train := file(t, "x,town,y\n1,Oslo,a\n2,Bern,b\n")
	for text, want := range map[string]string{
		"x,y\n1,a\n":           `no column "town"`,
		"x,town,y\n1,Oslo,c\n": `row 1, column "y": the class "c" is not among`,
		"x,town,y\n1,oslo,a\n": `"oslo" is elsewhere written "Oslo"`,
		"x,town,y\nlow,Oslo,a": `column "x": "low" is not a plain number`,
	} {
		_, err := try(t, keys{"train": train, "validation": file(t, text)})
		wantError(t, err, want)
	}
}

func TestIDXFilesAreFoundUnderAnyPrefix(t *testing.T) {
	dir := t.TempDir()
	write := func(name string, values []byte, sizes ...uint32) {
		header, _ := binary.Append([]byte{0, 0, 8, byte(len(sizes))}, binary.BigEndian, sizes)
		check(t, os.WriteFile(filepath.Join(dir, name), append(header, values...), 0o666))
	}
	for _, set := range []string{"emnist-letters", "emnist-digits"} {
		write(set+"-train-images-idx3-ubyte", slices.Repeat([]byte{51}, 3*6), 3, 2, 3)
		write(set+"-train-labels-idx1-ubyte", []byte{3, 1, 2}, 3)
		write(set+"-test-images-idx3-ubyte", make([]byte, 6), 1, 2, 3)
		write(set+"-test-labels-idx1-ubyte", []byte{2}, 1)
	}
	_, err := try(t, keys{"train": dir})
	wantError(t, err, "2 data sets")
	for _, name := range []string{"emnist-letters", "emnist-letters-train-images-idx3-ubyte"} {
		j := must(t, keys{"train": filepath.Join(dir, name)})
		if j.net.Input.String() != "1x2x3" || j.training.Inputs[0] != 0.2 ||
			!slices.Equal(j.training.Labels, []int32{2, 0, 1}) || !slices.Equal(j.validation.Labels, []int32{1}) {
			t.Errorf("%s gave %+v and %+v", name, j.training, j.validation)
		}
	}
	write("qmnist-train-images-idx3-ubyte", make([]byte, 4), 4, 1, 1)
	write("qmnist-train-labels-idx2-int", []byte{7, 50, 3, 51, 7, 52, 3, 53}, 4, 2)
	j := must(t, keys{"train": filepath.Join(dir, "qmnist"), "holdout": 0.5})
	if !slices.Equal(j.encoding.Classes, []string{"3", "7"}) {
		t.Errorf("QMNIST's classes are %v", j.encoding.Classes)
	}
	_, err = try(t, keys{"train": filepath.Dir(file(t, "x,y\n1,a\n"))})
	wantError(t, err, "name the file and not its folder")

	whole := filepath.Join(dir, "emnist-letters")
	training, test := whole+"-train-images-idx3-ubyte", whole+"-test-images-idx3-ubyte"
	write("emnist-letters-test-images-idx3-ubyte", make([]byte, 4*6), 4, 2, 3)
	write("emnist-letters-test-labels-idx1-ubyte", []byte{1, 2, 3, 2}, 4)
	usual := must(t, keys{"train": training, "validation": test})
	swapped := must(t, keys{"train": test, "validation": training})
	if len(swapped.trainingRows) != 4 || swapped.validationCount != 3 {
		t.Errorf("the swapped parts have %d and %d examples", len(swapped.trainingRows), swapped.validationCount)
	}
	for key, digest := range usual.digests {
		if swapped.digests[key] == digest {
			t.Errorf("both parts have one digest as %s", key)
		}
	}
}

func TestRunsShareTheDataAndRefuseChangedFiles(t *testing.T) {
	path := file(t, "x,y\n1,a\n2,b\n3,a\n4,b\n")
	if must(t, keys{"train": path}).set != must(t, keys{"train": path, "examples": 2}).set {
		t.Error("the file was read twice")
	}
	params := resolve(t, keys{"train": path})
	inspection, err := inspect(params)
	check(t, err)
	params[problems.FindingsKey] = inspection.Findings
	check(t, os.WriteFile(path, []byte("x,y\n1,a\n2,b\n3,a\n5,b\n"), 0o666))
	clear(sets.known) // as in a task that starts later
	_, err = reopen(params)
	wantError(t, err, path+" has changed")
	check(t, os.Remove(path))
	if traits, err := describe(params); err != nil || traits.Images != 3 {
		t.Errorf("without the file: %+v, %v", traits, err)
	}
}

func TestAStartOfOursKeepsItsEncoding(t *testing.T) {
	first := build(t, keys{"train": file(t, "x,y\n1,a\n3,b\n5,c\n"),
		"validation": file(t, "x,y\n1,a\n"), "network": "dense 3"})
	var saved strings.Builder
	check(t, first.(problems.WeightsWriter).WriteWeights(&saved, first.Space().Start.Upper))
	other := file(t, "y,x\nc,3\nb,3\n")
	j := must(t, keys{"train": other, "validation": other, "start": file(t, saved.String())})
	if j.net.String() != "dense 3" || j.training.Inputs[0] != 0 || !slices.Equal(j.training.Labels, []int32{2, 1}) {
		t.Errorf("got %v and %+v", j.net, j.training)
	}
}

func TestAStartIsNotJudgedOnRowsThatItHasLearnt(t *testing.T) {
	path := table(t, "x,y", 50, func(i int) string { return fmt.Sprintf("%d,%d.5", i*i, i) })
	first := build(t, keys{"train": path, "split": 1})
	var saved strings.Builder
	check(t, first.(problems.WeightsWriter).WriteWeights(&saved, first.Space().Start.Upper))
	start := file(t, saved.String())
	must(t, keys{"train": path, "start": start, "split": 1})
	must(t, keys{"train": path, "start": start, "validation": file(t, "x,y\n1,2.5\n")})
	_, err := try(t, keys{"train": path, "start": start})
	wantError(t, err, "of the 10 rows that are held out")
}

func TestWhatPythonSavesIsRead(t *testing.T) {
	dir := t.TempDir()
	var torchLoss float64
	computetest.Torch(t, "testdata/files.py", dir, &torchLoss)
	in := func(name string) string { return filepath.Join(dir, name) }
	same := func(a, b string) {
		first, second := must(t, keys{"train": a}), must(t, keys{"train": b})
		if first.net.Input != second.net.Input || !reflect.DeepEqual(first.training, second.training) {
			t.Errorf("%s and %s give other examples", a, b)
		}
	}
	for _, name := range []string{"compressed", "big-endian", "fortran", "channels-last"} {
		same(in("plain.npz"), in("same-"+name+".npz"))
	}
	same(in("table.csv"), in("table.parquet"))
	same(in("signals.npz"), in("signals-last.npz"))
	shaped := must(t, keys{"train": in("signals-last.npz"), "shape": "3x1x20"})
	if !reflect.DeepEqual(shaped.training, must(t, keys{"train": in("signals.npz")}).training) {
		t.Error("shape has mixed up the channels")
	}
	if j := must(t, keys{"train": in("parts.npz")}); j.validationCount != 5 {
		t.Errorf("%d examples are for validation, want the 5 of X_valid", j.validationCount)
	}
	if j := must(t, keys{"train": in("letters.npz")}); len(j.encoding.Classes) != 26 {
		t.Errorf("the labels 1 to 26 gave the classes %v", j.encoding.Classes)
	}
	if j := must(t, keys{"train": in("keras.npz")}); j.validationCount != 4 ||
		slices.Max(j.training.Inputs) != 99.0/255 {
		t.Errorf("Keras's arrays gave %d for validation, and up to %v",
			j.validationCount, slices.Max(j.training.Inputs))
	}
	for name, want := range map[string]string{
		"pickled.npz": "pickled", "unnamed.npz": `"arr_0", "arr_1"`, "short.npz": "y has 29",
		"nan.npz":      "x[7] holds NaN",
		"null.parquet": `row 12, column "b": the value is missing`, "lists.parquet": `column "b" holds list`,
	} {
		_, err := try(t, keys{"train": in(name)})
		wantError(t, err, want)
	}

	const network = "conv 3x3 2, prelu, dense 4, tanh, dense 3"
	from := func(start, network string) keys {
		return keys{"train": in("plain.npz"), "validation": in("plain.npz"), "network": network, "start": in(start)}
	}
	for _, name := range []string{"f16", "bf16", "f32", "f64", "named"} {
		p, loss := build(t, from("start-"+name+".safetensors", network)), make([]float64, 1)
		check(t, p.Evaluate(t.Context(), p.Space().Guess, loss))
		if math.Abs(loss[0]/torchLoss-1) > 1e-4 {
			t.Errorf("%s: the start's loss is %v, and in PyTorch %v", name, loss[0], torchLoss)
		}
	}
	wider := strings.Replace(network, "dense 4", "dense 5", 1)
	for _, fault := range []struct{ start, network, want string }{
		{"start-f32.safetensors", wider, `layer 3 ("dense 5")`},
		{"start-f32.safetensors", wider, `5x24, and its tensor is "4.weight" of shape 4x24`},
		{"start-named.safetensors", wider, `"middle.weight" of shape 4x24`},
		{"start-f32.safetensors", network + ", prelu", "no more tensors"},
		{"twins.safetensors", "dense 3, dense 3, dense 3", "do not tell their order"},
		{"pickled.pt", network, "pickle"},
	} {
		_, err := try(t, from(fault.start, fault.network))
		wantError(t, err, fault.want)
	}
}
