package slurm

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"msnsweep/internal/need"
	"msnsweep/internal/results"
)

// setupFiles behave as the tools' own do: commands fail inside them, and only their end status counts.
var setupFiles = map[string]string{
	"etc/profile.d/tools.sh": `grep -q nothing /dev/null
module() { ls /no/such/file 2>/dev/null; [ "$2" = missing ] && eval "test 0 = 1" && echo; test "$2" != missing; }
conda() { __conda_activate "$@"; }
__conda_activate() { false; [ "$2" != missing ] || return 1; export WORD=$2; }
[ -n "$NOTHING" ] && echo`,
	"bin/activate": `. ./etc/profile.d/tools.sh; conda activate "$@"`,
	".bashrc":      "false\n[ -n \"$NOTHING\" ] || return\necho interactive",
	"good.sh":      "export WORD=good\n[ -f nothing ] && . ./nothing",
	"middle.sh":    "cd nowhere\nexport WORD=bad",
	"chain.sh":     "no-such-program && export WORD=bad\ntrue",
	"continued.sh": "module load missing && \\\n  conda activate work\n# or else\nexport WORD=bad",
	"nested.sh":    "if [ ! -d no ]; then cd nowhere && true; fi\nexport WORD=bad",
	"guarded.sh":   "[ -f no ] && . ./no\nmodule load missing && true\nexport WORD=bad",
	// Each guard leaves its status in $? while the next statement begins.
	"guards.sh": `add() {
  [ -d "$1" ] && PATH=$1:$PATH
  true
}
for d in no none; do
  [ -d $d ] && PATH=$d:$PATH
done
add no
[ -f no ] && . ./no
cd "$(dirname ./x)" && true
[ -f no ] && . ./no
echo a | cat && true
[ -f no ] && . ./no
case a in
a) true && export WORD=guards ;;
esac`,
	"handled.sh": `false && true ||
  true
if false && true; then :; fi
if true &&
  false && true
then :
else :; fi
until false && true; do break; done
! true && false
[ -f no ] && . ./no
export WORD=handled`,
}

// runSetup returns what the task prints of $WORD, and the reason that the script has recorded.
func runSetup(t *testing.T, setup string) (word, reason string) {
	dir := t.TempDir()
	array := Array{
		Settings: Settings{Setup: ". ./etc/profile.d/tools.sh\n" + setup},
		PlanDir:  results.PlanDir(dir), Command: []string{filepath.Join(dir, "task")},
	}
	files := map[string]string{"script": array.Script(), "task": "#!/bin/sh\nprintf \"started $WORD$dir$program\""}
	for _, all := range []map[string]string{files, setupFiles} {
		for name, text := range all {
			path := filepath.Join(dir, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o777); err != nil {
				t.Fatal(err)
			}
		}
	}
	command := exec.Command(need.Program(t, "bash"), filepath.Join(dir, "script"))
	command.Dir = dir
	command.Env = append(os.Environ(), "SLURM_ARRAY_JOB_ID=7", "SLURM_ARRAY_TASK_ID=0", "WORD=",
		"BASH_FUNC_exported%%=() { false; true; }")
	output, err := command.Output()
	recorded, _ := os.ReadFile(array.PlanDir.StartFailurePath(0))
	_, word, started := strings.Cut(string(output), "started ")
	if started != (err == nil) || started == (len(recorded) > 0) {
		t.Errorf("%s\nprinted %q, recorded %q and ended with %v", setup, output, recorded, err)
	}
	return word, strings.TrimSpace(string(recorded))
}

func TestASetupLineThatFailsAnywhereStopsTheTask(t *testing.T) {
	for setup, want := range map[string]string{
		"no-such-program": "127 at: no-such-program",
		"module load missing && conda activate work":     "1 at: module load missing",
		"module load x && conda activate missing":        "1 at: conda activate missing",
		"true &&\n  false &&\n  true # a comment":        "1 at: false",
		"[ -d . ] && false && true":                      "1 at: false",
		"false && cat <<END\ntext\nEND":                  "1 at: false",
		"failure=mine; false":                            "1 at: false",
		"false; true":                                    "1 at: false",
		"false || cd nowhere":                            "1 at: cd nowhere",
		"no-such-program | cat":                          "127 at: no-such-program | cat",
		"f() { false && true; true; }\nf":                "1 at: false",
		"f() {\n  false\n  true\n}\nf":                   "1 at: false",
		"if true; then\n  false && true\n  true\nfi":     "1 at: false",
		"for m in a missing b; do module load $m; done":  "1 at: module load $m",
		"case a in a) false && true ;; esac":             "1 at: false",
		"(cd nowhere && true)":                           "1 at: cd nowhere",
		"source middle.sh":                               "1 at: cd nowhere",
		"source chain.sh":                                "127 at: no-such-program",
		"source continued.sh":                            "1 at: module load missing",
		"source nested.sh":                               "1 at: cd nowhere",
		"! false && cd nowhere && true":                  "1 at: cd nowhere",
		"source nothing.sh":                              "1 at: source nothing.sh",
		"source bin/activate missing":                    `1 at: conda activate "$@"`,
		`eval "$(no-such-program hook)"`:                 "127 at: no-such-program hook",
		"export A=$(no-such-program)":                    "127 at: no-such-program",
		"test -d nowhere":                                "1 at: test -d nowhere",
		"[ -d nowhere ] || exit 3":                       "3 at: exit 3",
		"set -u\necho $NOTHING":                          "at: echo $NOTHING",
		"set +e\nfalse\nset -e\ncd nowhere":              "1 at: cd nowhere",
		"set +eu\nfalse\nset -ue\ncd nowhere":            "1 at: cd nowhere",
		"set +e\nset -o errexit\ncd nowhere":             "1 at: cd nowhere",
		"set -e\ntrap 'echo oh' ERR\ncd nowhere":         "1 at: cd nowhere",
		"source guarded.sh":                              "1 at: module load missing",
		"set -euo pipefail\nmodule load missing && true": "1 at: module load missing",
	} {
		if _, reason := runSetup(t, setup); !strings.HasSuffix(reason, want) {
			t.Errorf("%s\nstops with %q, want %q", setup, reason, want)
		}
	}
}

func TestOrdinarySetupLinesLetTheTaskStart(t *testing.T) {
	for setup, want := range map[string]string{
		"module purge\nmodule load x && conda activate work":      "work",
		"source bin/activate work":                                "work",
		"source .bashrc\nexported":                                "",
		"source handled.sh":                                       "handled",
		"! true && false":                                         "",
		"source good.sh":                                          "good",
		"[ -f nothing ] && . ./nothing":                           "",
		"[ -f good.sh ] && . ./good.sh":                           "good",
		"command -v nothing >/dev/null && nothing":                "",
		"echo a | grep -q b && false":                             "",
		"cd . && [[ -f nothing ]] && false":                       "",
		"module load missing || export WORD=other":                "other",
		"false && true || true":                                   "",
		"if false && true; then false; else export WORD=else; fi": "else",
		"! false\nwhile false; do :; done":                        "",
		"f() { [ -d . ] && [ -d no ]; }\nf || export WORD=no":     "no",
		"f() { false && true; }\nif f; then export WORD=yes; fi":  "",
		"export WORD=$(no-such-program || echo other)":            "other",
		"A=$(no-such-program) || export WORD=other":               "other",
		"echo on $(no-such-program)\n[ -z \"$(which no)\" ]":      "",
		"export dir=a program=b":                                  "ab",
		"yes | head -1":                                           "",
		"mkdir new && cd $_ && export WORD=${PWD##*/}":            "new",
		"true && cat >a <<END\nhere\nEND\nexport WORD=$(cat a)":   "here",
		"source guards.sh":                                        "guards",
		"set +xe\nset -o pipefail -- -e\nfalse":                   "",
		"set +e\nfalse":                                           "",
		"set -eux\n[ -f no ] && . ./no\nmodule load x":            "",
	} {
		if word, reason := runSetup(t, setup); word != want || reason != "" {
			t.Errorf("%s\ngives %q and the reason %q, want %q", setup, word, reason, want)
		}
	}
}

func TestAPlanWarnsOfDirectivesInSetup(t *testing.T) {
	for setup, want := range map[string]int{
		"#!/bin/bash\n#SBATCH -A lab\n#SBATCH -t 5\nmodule load x": 1,
		"##SBATCH -A lab\necho '#SBATCH'":                          0,
	} {
		r := JobRequest{Settings: Settings{Setup: setup}}
		if r.noteDirectivesInSetup(); len(r.Notes) != want {
			t.Errorf("%s\ngives the notes %q", setup, r.Notes)
		}
	}
}
