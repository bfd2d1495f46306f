package app

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/problems"
)

func call(stdin string, args ...string) (status int, stdout, stderr string) {
	var out, complaints bytes.Buffer
	status = Run(append([]string{"msnsweep"}, args...), strings.NewReader(stdin), &out, &complaints)
	return status, out.String(), complaints.String()
}

func succeed(t *testing.T, args ...string) (stdout, stderr string) {
	t.Helper()
	status, stdout, stderr := call("", args...)
	if status != 0 {
		t.Fatalf("%q: status %d: %s", args, status, stderr)
	}
	return stdout, stderr
}

func inEmptyFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", "") // no Slurm
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("HOME", t.TempDir())
}

func TestWrongInputIsOneMessageAndLeavesNothing(t *testing.T) {
	inEmptyFolder(t)
	for line, want := range map[string]string{
		"rnu":                          `unknown command "rnu" (nearest: "run")`,
		"--bogus":                      "bogus",
		"run papre":                    `nearest: "paper"`,
		"run missing.toml":             "missing.toml: no such file",
		"run paper --seed 3":           `(nearest: "--seeds")`,
		"run paper --seeds":            "--seeds needs a value",
		"run paper --seeds 9-3":        "--seeds: seeds has",
		"run paper extra":              "got 2 arguments",
		"run --algorithms psso":        `--algorithms: unknown algorithm "psso" (nearest: "pso")`,
		"run --algorithms sgd":         "cannot run on ackley",
		"run --population 0":           "--population: population is 0",
		"run --tolerance abc":          `tolerance is "abc"`,
		"run --jobs 0":                 "--jobs is 0",
		"run --jobs two":               "two",
		"run --device gpu":             "allowed: auto, cpu, cuda",
		"run --seeds 19999999":         "over the limit",
		"plan --cpus many":             "--cpus: cpus is",
		"plan mnist":                   "msnsweep fetch mnist",
		"plan --out a\\b":              "backslash",
		"status":                       "takes DIR",
		"status nowhere":               "not the output folder of a sweep",
		"compact nowhere":              "holds no results",
		"work plan.json":               "SLURM_ARRAY_TASK_ID is not set",
		"init mnsit":                   `nearest: "mnist"`,
		"list psoo":                    `nearest: "pso"`,
		"eval":                         "needs --problem",
		"eval --problem easom --dim 3": "easom",
	} {
		status, stdout, stderr := call("", strings.Fields(line)...)
		if status != 2 || stdout != "" || strings.Count(stderr, "\n") != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, stdout %q, stderr %q; want %q", line, status, stdout, stderr, want)
		}
	}
	if left, _ := os.ReadDir("."); len(left) > 0 {
		t.Errorf("wrong input left %v", left)
	}
}

func TestASecondRunDoesNoWorkAndReportNeedsParquetAlone(t *testing.T) {
	inEmptyFolder(t)
	tables, _ := succeed(t, "run", "--algorithms", "PSO,msn", "paper", "--problems=easom", "--device", "cpu",
		"--out", "a 5%")
	again, said := succeed(t, "run", "a 5%")
	if again != tables || !strings.Contains(said, "10 done, 0 to do") {
		t.Errorf("the second call said %s%s", said, again)
	}
	if err := os.Remove(filepath.Join("a 5%", "sweep.json")); err != nil {
		t.Fatal(err)
	}
	if report, _ := succeed(t, "report", "a 5%"); report != tables {
		t.Errorf("from Parquet alone:\n%s\nwant\n%s", report, tables)
	}
}

func TestPlanWorksWithoutSlurm(t *testing.T) {
	inEmptyFolder(t)
	script, said := succeed(t, "plan", "--setup", "module load a,b", "--setup", "true", "--time", "1-0")
	for _, want := range []string{
		"#!/bin/bash\n", "--gres=gpu:1\n", "--array=0-0\n", "--time=1-0\n", "\nmodule load a,b\ntrue\n",
	} {
		if !strings.Contains(script, want) || !strings.Contains(said, "35 of 280 runs use the GPU") {
			t.Errorf("want %q in\n%s%s", want, script, said)
		}
	}
	status, stdout, _ := call("", "status", "out/paper")
	if status != 1 || !strings.Contains(stdout, "msnsweep plan out/paper | sbatch") {
		t.Errorf("status %d:\n%s", status, stdout)
	}
}

func TestEval(t *testing.T) {
	status, stdout, stderr := call("\ufeff1 1\r\n\r\n0, 0,\r\n\t-1  1", "eval", "--problem", "Rosenbrock")
	if status != 0 || stdout != "0\n1\n4\n" {
		t.Errorf("status %d: %q %s", status, stdout, stderr)
	}
	for input, want := range map[string]string{
		"1 1\n1 1 1\n": "line 2 has 3 numbers", "1 1\n1,,1\n": `line 2: "" is not a number`,
		"1 1\n\n1 x\n": `line 3: "x" is not a number`,
	} {
		status, stdout, stderr := call(input, "eval", "--problem", "rosenbrock")
		if status != 2 || stdout != "0\n" || !strings.Contains(stderr, want) {
			t.Errorf("%q: status %d: %q %s", input, status, stdout, stderr)
		}
	}

	// A program that waits for each value must get it.
	points, ask := io.Pipe()
	answers, values := io.Pipe()
	defer ask.Close()
	go Run(strings.Fields("msnsweep eval --problem bbob-f1 --instance 1"), points, values, io.Discard)
	for range 2 {
		if _, err := io.WriteString(ask, "0.2528 -1.1568\n"); err != nil {
			t.Fatal(err)
		}
		if line, _ := bufio.NewReader(answers).ReadString('\n'); line != "79.48\n" {
			t.Fatalf("got %q", line)
		}
	}
}

func TestHelpListInitAndCompletion(t *testing.T) {
	for _, command := range newApp().Commands {
		help, _ := succeed(t, command.Name, "--help")
		if !strings.Contains(help, "Examples:") && command.Name != "work" && command.Name != "host" {
			t.Errorf("no examples in\n%s", help)
		}
	}
	if version, _ := succeed(t, "--version"); !strings.Contains(version, release) {
		t.Errorf("the version is %q", version)
	}
	list, _ := succeed(t, "list")
	for _, names := range [][]string{
		optimizers.Registry.Names(), problems.Registry.Names(), sweep.Presets.Names(), {"  topology = \"global\""},
	} {
		for _, name := range names {
			if !strings.Contains(list, "\n"+name) {
				t.Errorf("list lacks %s", name)
			}
		}
	}
	if preset, _ := succeed(t, "init", "BBOB"); !strings.Contains(preset, "24 BBOB functions") {
		t.Errorf("init printed\n%s", preset)
	}
	for typed, want := range map[string]string{
		"st": "status", "plan --p": "--partition", "run --algorithms de,p": "de,pso",
	} {
		words, _ := succeed(t, append([]string{"completion", "--words", "--"}, strings.Fields(typed)...)...)
		if !strings.Contains(words, want+"\n") {
			t.Errorf("%s completes to %q", typed, words)
		}
	}
}
