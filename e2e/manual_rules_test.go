package e2e

import (
	"regexp"
	"strings"
)

// This file and the programs in the folder "manual", which come first on the reader's path, hold every way in which
// the manual's commands are not run just as they are written. Above all, manual/shrink makes each sweep small.

// placeholders gives a value to each word that a reader would replace.
var placeholders = regexp.MustCompile(`\bDIR\b(\.\.\.)?|\bNAME\b|\[PRESET\]|\bBINARY\b|\[PART\.\.\.\]`)

var placeholderValues = map[string]string{
	"DIR": "out/paper", "DIR...": "out/paper", "NAME": "paper", "[PRESET]": "bbob", "BINARY": "./msnsweep",
	"[PART...]": "",
}

// givens make the files that a command names, and takes the reader to have. On a page that has run no sweep yet, any
// other out/X comes from the manual's TOML block that has the name X, or else from the preset X.
var givens = map[string]string{
	"mine.toml":  "msnsweep init > mine.toml",
	"out/paper":  "msnsweep run paper",
	"out/a":      "msnsweep run --algorithms de --out out/a",
	"out/b":      "msnsweep run --algorithms pso --out out/b",
	"out/bbob":   "msnsweep run bbob --functions 1,8 --dims 2,5", // each function and dimension costs plots
	"plants.csv": `python3 "$CHECKOUT"/examples/dataset/make_data.py`,
	"iris.csv":   `python3 "$CHECKOUT"/examples/dataset/make_data.py && cp plants.csv iris.csv`,
}

// settingsFor returns the lines that a command takes the sweep of its folder to have had.
func settingsFor(command string) string {
	if strings.Contains(command, "/evaluations/") {
		return "log_evaluations = true\n"
	}
	return ""
}

// plansAfresh finds the commands that show another way to submit a sweep, and take its runs to be still missing.
var plansAfresh = regexp.MustCompile(`plan mine\.toml --(extra|mem|binary).*\| sbatch`)

// usesMNIST finds the commands that take the reader to have fetched it.
var usesMNIST = regexp.MustCompile(`(run|plan) (mnist|neuroevolution)|name = "mnist"`)

// harmless are the programs that are run as a page shows them. Any other needs an exception.
var harmless = regexp.MustCompile(`^(\w+=\S* )*(msnsweep|\./(msnsweep|mysweep)|sbatch|go (run|build|install|mod|doc)|` +
	`cat|cd|cp|duckdb|echo|export|mkdir|sed|source|python3 (\S*examples/\S+|make_data\.py))( |$)`)

// An exception is for commands that cannot be run here as they are. What it matches is replaced, as by
// Regexp.ReplaceAllString, with a check that can. The first that matches applies.
type exception struct{ pattern, instead, reason string }

var exceptions = []exception{
	{`^msnsweep [a-z]+$`, `$0 --help`, "it only names a command"},
	{`^go (test|build)$`, `go help $1`, "it only names a command"},
	{`^(scripts/\S+|\.ci/run)$`, `test -e $1`, "it only names a file, or starts these tests or a GPU's"},
	{`^go doc -all$`, `$0 ./optimizers`, "the sentence names the packages"},

	{`^msnsweep fetch mnist$`, `$0 --mirror "$$MNIST_MIRROR"`, "no network: the test serves the files"},
	{`^msnsweep fetch fashion-mnist$`, `$0 --mirror "$$FASHION_MIRROR"`, "no network: the test serves the files"},

	{`^msnsweep run ((mnist|mnist-99)( .*)?|.*--device cuda.*)$`, `msnsweep plan $1`,
		"it needs a GPU; plan checks the same flags and names"},
	{`^(msnsweep plan mnist\b.*\| sbatch)`, `$1 --test-only`, "it needs a GPU; Slurm checks the script"},

	{`^(\w+=\S* )*go test (.*)`, `check-go-test $2`,
		"the tests would run themselves; their names and flags are checked"},
	{`^go generate (.*)`, `go generate -n $1`, "it rewrites the assembly, which .ci/run does and compares"},
	{`^(python3 )?(scripts/bench/.*)`, `check-arguments.py $2`,
		"it takes minutes to hours, and most need peers; the script's own parser checks the arguments"},
	{`^scripts/(gpu-check|release|build-kernels) .*`, `check-usage $0`,
		"it builds for minutes, or needs a GPU or nvcc; the arguments must be in the script's header"},
	{`^(\w+=\S* )*(scripts/slurm-(up|install) [^&]*).*`, `check-usage $2`,
		"it would outlive a killed test, or needs the network; internal/rig and .ci/run use it"},
}

var quoted = regexp.MustCompile(`'[^']*'|"[^"]*"`)

// runnable returns what is run for a command of the manual, and the exception that it falls under, if any.
func runnable(shown string) (command string, excepted *exception, ok bool) {
	first, rest, hasRest := strings.Cut(shown, "\n")
	command = placeholders.ReplaceAllStringFunc(first, func(word string) string { return placeholderValues[word] })
	for i, e := range exceptions {
		if pattern := regexp.MustCompile(e.pattern); pattern.MatchString(command) {
			return pattern.ReplaceAllString(command, e.instead), &exceptions[i], true
		}
	}
	for _, simple := range regexp.MustCompile(`\|\|?|&&|;|[$<]\(`).Split(quoted.ReplaceAllString(command, "_"), -1) {
		if !harmless.MatchString(strings.TrimSpace(simple)) {
			return "", nil, false
		}
	}
	if hasRest {
		command += "\n" + rest
	}
	return command, nil, true
}

// whole completes a TOML block that shows only part of a sweep.
func (s shownSweep) whole() string {
	text := s.toml
	if strings.HasPrefix(text, "params =") {
		text = "[[problem]]\nname = 'f'\ncommand = ['sed', '-u', 's/.*/1/']\nbounds = [[0, 1]]\n" + text
	}
	for _, usual := range [][2]string{{"algorithm", "pgpe"}, {"problem", "ackley"}} {
		if !regexp.MustCompile(`(?m)^(\[\[)?` + usual[0] + `(\]\]| = \[)`).MatchString(text) {
			text += "[[" + usual[0] + "]]\nname = '" + usual[1] + "'\n"
		}
	}
	return text
}
