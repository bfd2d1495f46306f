package campaign_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"msnsweep/internal/campaign"
	"msnsweep/internal/sweep"
)

const ownModel = `seeds = 1
max_steps = 2
algorithm = [{ name = "de" }]
problem = [{ name = "mine", command = ["./model"], bounds = [[0, 1]] }]
`

// planStudy plans home/study/s.toml into a folder, with data in home/study/data. Paths are below the working folder.
func (l *lab) planStudy(out string) {
	l.check(os.MkdirAll("home/study/data", 0o777))
	l.check(os.WriteFile("home/study/s.toml", []byte(ownModel), 0o666))
	l.check(os.WriteFile("home/study/model", []byte("#!/bin/sh\nwhile read -r x; do echo $x; done\n"), 0o777))
	source, err := sweep.Open("home/study/s.toml")
	l.check(err)
	source.DataDir = filepath.Join(source.Dir, "data")
	c, err := campaign.New(campaign.Manifest{Source: source, Device: campaign.CPU, SaveEvery: time.Minute}, out,
		l.reporter())
	l.check(err)
	_, err = c.Plan(l.Context(), nil)
	l.check(err)
}

// asFirstRelease takes out of a folder what release 0.1.0 did not write.
func (l *lab) asFirstRelease(dir string) {
	path := filepath.Join(dir, "sweep.json")
	text, err := os.ReadFile(path)
	l.check(err)
	l.check(os.WriteFile(path, regexp.MustCompile(`,"out_dir":"[^"]*"`).ReplaceAll(text, nil), 0o666))
	l.check(os.RemoveAll(filepath.Join(dir, "manifests")))
}

func TestAFolderFindsItsStudyAfterAMove(t *testing.T) {
	copyAll := func(from, to string) error { return os.CopyFS(to, os.DirFS(from)) }
	for name, c := range map[string]struct {
		out      string
		change   func(from, to string) error
		from, to string
		// newOut is the output folder afterwards, and want its study.
		newOut, want string
	}{
		"copied with it":   {"home/study/out/s", copyAll, "home/study", "home/b", "home/b/out/s", "home/b"},
		"the original":     {"home/study/out/s", copyAll, "home/study", "home/b", "home/study/out/s", "home/study"},
		"moved with it":    {"home/study/out/s", os.Rename, "home/study", "far", "far/out/s", "far"},
		"in the study":     {"home/study", copyAll, "home/study", "far", "far", "far"},
		"copied beside it": {"home/results", copyAll, "home", "far", "far/results", "far/study"},
		"moved alone":      {"home/study/out/s", os.Rename, "home/study/out/s", "far", "far", "home/study"},
		"moved within": {
			"home/study/out/s", os.Rename, "home/study/out/s", "home/study/s", "home/study/s", "home/study",
		},
		"the study copied":  {"scratch/s", copyAll, "home/study", "home/b", "scratch/s", "home/study"},
		"the study follows": {"scratch/s", os.Rename, "home/study", "scratch/study", "scratch/s", "scratch/study"},
	} {
		for release, age := range map[string]func(*lab, string){
			"now": func(*lab, string) {}, "0.1.0": (*lab).asFirstRelease,
		} {
			t.Run(name+" "+release, func(t *testing.T) {
				l := newLab(t)
				t.Chdir(t.TempDir())
				l.planStudy(c.out)
				age(l, c.out)
				l.check(c.change(c.from, c.to))
				l.check(os.WriteFile(c.want+"/s.toml", []byte("# edited\n"+ownModel), 0o666))
				manifest, err := campaign.ReadManifest(c.newOut)
				l.check(err)
				want, _ := filepath.Abs(c.want)
				if got := manifest.Source; got.Dir != want || got.DataDir != filepath.Join(want, "data") {
					t.Errorf("the study is in %s and the data in %s, want both in %s", got.Dir, got.DataDir, want)
				}
			})
		}
	}
}

func TestAnotherStudysFileOfTheSameNameIsNotTaken(t *testing.T) {
	l := newLab(t)
	t.Chdir(t.TempDir())
	l.planStudy("home/study/out/s")
	l.check(os.MkdirAll("other", 0o777))
	l.check(os.WriteFile("other/s.toml", []byte(twelveRuns), 0o666))
	l.check(os.Rename("home/study/out/s", "other/kept"))
	manifest, err := campaign.ReadManifest("other/kept")
	if err != nil || !strings.HasSuffix(manifest.Source.Dir, "home/study") {
		t.Errorf("the study is in %s: %v", manifest.Source.Dir, err)
	}
}

func TestAStudyThatIsGoneIsNamed(t *testing.T) {
	l := newLab(t)
	t.Chdir(t.TempDir())
	l.planStudy("scratch/s")
	l.check(os.Rename("home/study", "home/renamed"))
	l.dir = "scratch/s"
	if notes := l.status().Notes; len(notes) != 1 || !strings.Contains(notes[0], "NEW_PLACE/s.toml --out scratch/s") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestACopyDoesNotCountOnTheOriginalsJob(t *testing.T) {
	l := newLab(t)
	script, _ := l.plan(twelveRuns, 1)
	l.queue(script, "PENDING|Priority")
	l.expectStatus(campaign.Counts{Runs: 12, Pending: 12}, "status")
	l.check(os.CopyFS(l.dir+"-copy", os.DirFS(l.dir)))
	l.dir += "-copy"
	l.expectStatus(campaign.Counts{Runs: 12, Missing: 12}, "| sbatch")
}
