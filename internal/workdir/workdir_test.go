package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// A study is a user's folder, with a job at work in its output folder.
type study struct {
	testing.TB
	dir, work string
	job       *Job
	pool      *Pool
}

// newStudy makes files by their paths from the sweep's folder. The program is the script called run.
func newStudy(t testing.TB, files map[string]string) *study {
	dir := filepath.Join(t.TempDir(), "above", "study")
	s := &study{TB: t, dir: dir, work: filepath.Join(dir, "out", "s", "work")}
	for path, text := range files {
		s.check(os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o777))
		s.check(os.WriteFile(filepath.Join(dir, path), []byte(text), 0o777))
	}
	s.nextJob()
	t.Cleanup(func() { s.job.Close() })
	return s
}

func (s *study) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *study) nextJob() {
	if s.job != nil {
		s.job.Close()
	}
	var err error
	s.job, err = OpenJob(s.work)
	s.check(err)
	s.pool = s.job.NewPool(s.dir, []string{"sh", "run"})
}

func (s *study) open(run string) *Dir {
	s.Helper()
	d, err := s.pool.Open(run, "objective")
	s.check(err)
	return d
}

// do runs a script in a folder, and returns what it prints.
func (s *study) do(dir, script string) string {
	s.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir = dir
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.Join(strings.Fields(string(output)), " ")
}

func (s *study) want(dir, script, want string) {
	s.Helper()
	if got := s.do(dir, script); got != want {
		s.Errorf("%s gives %.200q, want %q", script, got, want)
	}
}

func (s *study) wantReads(d *Dir, want ...string) {
	s.Helper()
	read, err := d.Reads(true)
	s.check(err)
	if got := slices.Sorted(maps.Keys(read)); !slices.Equal(got, want) {
		s.Errorf("the inputs are %q, want %q", got, want)
	}
}

// wantKept checks all the files in the runs' folders.
func (s *study) wantKept(want ...string) {
	s.Helper()
	var got []string
	s.check(fs.WalkDir(os.DirFS(s.work), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(path, ".") {
			got = append(got, path)
		}
		return err
	}))
	if !slices.Equal(got, want) {
		s.Errorf("kept are %q, want %q", got, want)
	}
}

var large = strings.Repeat("0123456789", 500_000)

func TestLeftoversAreNeitherSharedNorOverwritten(t *testing.T) {
	const write = "for f in in.txt case/deep/in.txt ../in.txt ../lib/in.txt alias new; do echo $V > $f; done"
	const read = "cat in.txt case/deep/in.txt ../in.txt ../lib/in.txt target"
	s := newStudy(t, map[string]string{
		"run": write, "in.txt": "0\n", "case/deep/in.txt": "0\n", "../in.txt": "0\n", "../lib/in.txt": "0\n",
		"target": "0\n", "../../data/x": "far",
	})
	s.do(s.dir, `ln -s "$PWD/target" alias`)
	first, second := s.open("a-0"), s.open("a-0")
	s.do(first.Path, "V=1 ./run")
	s.want(second.Path, read+" ../../data/x", "0 0 0 0 0 far")
	s.do(second.Path, "V=2 ../study/run")
	s.want(first.Path, read, "1 1 1 1 1")
	first.Close(true)
	second.Close(false)
	s.want(s.dir, read+"; test ! -e new", "0 0 0 0 0")
	var kept []string
	for _, process := range []string{"a-0/objective-1/", "a-0/objective-2.crashed/"} {
		for _, file := range strings.Fields("_parent/in.txt _parent/lib/in.txt case/deep/in.txt in.txt new target") {
			kept = append(kept, process+file)
		}
	}
	s.wantKept(kept...)
}

func TestAMirrorIsPutBackAndReused(t *testing.T) {
	s := newStudy(t, map[string]string{"run": "", "a": "A", "sub/b": "B", "sub/deep/c": "C", "big": large})
	const look = "find . | sort; cat a sub/b sub/deep/c; wc -c < big; test -x a; test -w sub"
	d := s.open("a-0")
	fresh := s.do(d.Path, look)
	d.Close(true)
	for i, script := range []string{
		"echo x >> a; mkdir -p made/deep", "rm a big", "chmod -x a", "rm -r sub; mkdir sub", "mv sub moved",
		"rm -r sub; ln -s '" + s.dir + "/sub' sub", "echo new > t; mv t big",
		"mkdir sub/made; touch sub/made/x; chmod a-w sub/made sub",
	} {
		d = s.open(fmt.Sprint("b-", i))
		s.do(d.Path, script)
		d.Close(true)
		d = s.open(fmt.Sprint("c-", i))
		s.want(d.Path, look, fresh)
		d.Close(true)
	}
	s.want(s.dir, "cat a sub/b sub/deep/c", "ABC")
	s.want(s.work, "ls", "b-0 b-2 b-4 b-5 b-6 b-7")
	if made := s.job.mirrors.Load(); made != 1 {
		t.Errorf("%d mirrors were made for one process at a time", made)
	}
}

func TestOnlyWhatIsReadFirstIsAnInput(t *testing.T) {
	for _, blind := range []bool{false, true} {
		if !blind && runtime.GOOS != "linux" {
			continue
		}
		s := newStudy(t, map[string]string{
			"run": "../up", "../up": "1", "cfg": "1", "big": large,
			"scratch": "1", "log": "1", "plot.py": "1", "sub/x": "1",
		})
		d := s.open("a-0")
		if blind {
			s.do(s.dir, "touch -d 2001-01-01 probe; cat probe")
			if s.do(s.dir, "find probe -atime -1") == "" {
				t.Skip("this file system keeps no access times")
			}
			d.mirror.usage.unwatch()
			d.mirror.usage.unwatched = true
		}
		s.do(d.Path, "ls -l; cat cfg sub/x ../up; head -c 1 big")
		s.do(d.Path, "echo 2 > scratch; cat scratch; : >> log; echo > n; cat n")
		s.wantReads(d, "../up", "big", "cfg", "sub/x")
		s.wantReads(d)
		d.Close(true)
	}
}

func TestAListedFolderIsAnInput(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("listings are seen only on Linux")
	}
	s := newStudy(t, map[string]string{"run": "", "data/a.csv": "", "other/b.csv": "", "pkg/m.py": ""})
	d := s.open("a-0")
	s.do(d.Path, "cat data/*.csv other/b.csv pkg/*.py")
	s.wantReads(d, "data/*.csv", "data/a.csv", "other/b.csv", "pkg/m.py")
	d.Close(true)
}

func TestALargeFileIsCopiedOnceUnlessItIsWritten(t *testing.T) {
	s := newStudy(t, map[string]string{"run": "", "mesh": large, "sub/field": large})
	first, second := s.open("a-0"), s.open("a-1")
	if stampAt(first.Path+"/mesh").Inode != stampAt(second.Path+"/mesh").Inode {
		t.Error("each process has a copy of a large input")
	}
	s.do(first.Path, "echo 1 > sub/field")
	for _, d := range []*Dir{first, second} {
		_, err := d.Reads(true)
		if _, collided := errors.AsType[*CollisionError](err); !collided {
			t.Errorf("a write to a common file gave %v", err)
		}
		d.Close(true)
	}
	for range 2 { // a later job knows from the start
		first, second = s.open("b-0"), s.open("b-1")
		s.do(first.Path, "echo 1 > sub/field")
		s.want(second.Path, "wc -c < sub/field", "5000000")
		for _, d := range []*Dir{first, second} {
			_, err := d.Reads(true)
			s.check(err)
			d.Close(false)
		}
		s.nextJob()
	}
	s.want(s.dir, "wc -c < sub/field", "5000000")
}

func TestAProcessAloneMayWriteToALargeFile(t *testing.T) {
	s := newStudy(t, map[string]string{"run": "", "log": large})
	d := s.open("a-0")
	s.do(d.Path, "echo more >> log")
	s.wantReads(d)
	d.Close(true)
	s.want(s.work, "cat a-0/objective-1/*", "more")

	s.nextJob()
	d = s.open("a-0")
	s.want(d.Path, "wc -c < log; tail -c 7 log", "5000005 89more")
	d.Close(true)
	s.want(s.dir, "wc -c < log", "5000000")
}

func TestOnlyALaterAttemptInheritsAndOnlyFromSoundProcesses(t *testing.T) {
	s := newStudy(t, map[string]string{"run": ""})
	leave := func(run, want, script string, sound bool) {
		t.Helper()
		d := s.open(run)
		s.want(d.Path, "echo *", want)
		s.do(d.Path, script)
		d.Close(sound)
	}
	leave("a-0", "out run", "touch half", false)
	leave("a-0", "out run", "mkdir cache; touch cache/x", true)
	leave("a-0", "out run", "", true)
	s.nextJob()
	leave("a-1", "out run", "", true)
	beside := s.open("a-0")
	s.want(beside.Path, "echo *; rm -r cache", "cache out run")
	leave("a-0", "cache out run", "touch more", true)
	beside.Close(true)
	leave("a-0", "out run", "", true)
	s.wantKept("a-0/objective-1.crashed/half", "a-0/objective-4/cache/x", "a-0/objective-4/more")
}

func TestWhatAKilledJobWroteIsSalvaged(t *testing.T) {
	s := newStudy(t, map[string]string{"run": "", "input": "1", "scratch": "1"})
	ended := exec.Command("true")
	s.check(ended.Run())
	host, _ := os.Hostname()
	s.job.name = fmt.Sprintf("%d_killed_%s", ended.Process.Pid, host)
	s.check(os.Mkdir(filepath.Join(s.work, jobsDir, s.job.name), 0o777))
	s.do(s.open("a-0").Path, "echo 22 > scratch; touch log")
	temp, err := s.job.TempDir()
	s.check(err)

	s.job.name = filepath.Base(s.job.Dir)
	living := s.open("a-1")
	Salvage(s.work)
	s.want(living.Path, "cat input; test ! -e "+temp, "1")
	living.Close(true)
	s.wantKept("a-0/objective-1.crashed/log", "a-0/objective-1.crashed/scratch")
}

// crowdedFiles is a home folder, with the program's own files at the back of it.
func crowdedFiles() map[string]string {
	files := map[string]string{
		"run": "zz/wrap", "zz/wrap": "echo 1 > zz/scratch", "zz/scratch": "0", "venv/pyvenv.cfg": "", ".git/HEAD": "",
		".ssh/key": "", "old/sweep.json": "", "old/runs/x": "",
	}
	for i := range 1000 {
		files[fmt.Sprint("photos/p", i)], files[fmt.Sprintf("d%d/e%d", i%40, i)] = "", ""
		files[fmt.Sprint("note", i)] = ""
	}
	return files
}

func TestACrowdedFolderIsMostlyLinked(t *testing.T) {
	s := newStudy(t, crowdedFiles())
	d := s.open("a-0")
	defer d.Close(true)
	s.do(d.Path, "for f in venv .git .ssh old photos; do test -L $f; done; cat photos/p7 d39/e999 note0; ./run")
	s.want(s.dir, "cat zz/scratch", "0")
	if entries := len(d.mirror.Entries); entries > 3500 {
		t.Errorf("the mirror has %d entries", entries)
	}
}

func BenchmarkProcess(b *testing.B) {
	for name, files := range map[string]map[string]string{
		"small": {"run": "", "a": "", "sub/b": ""}, "crowded": crowdedFiles(),
	} {
		s := newStudy(b, files)
		b.Run(name+"/new", func(b *testing.B) {
			for b.Loop() {
				s.open("a-0").Close(false)
			}
		})
		b.Run(name+"/reused", func(b *testing.B) {
			for b.Loop() {
				s.open("a-0").Close(true)
			}
		})
		b.Run(name+"/check", func(b *testing.B) {
			d := s.open("a-0")
			defer d.Close(true)
			for b.Loop() {
				_, err := d.Reads(false)
				s.check(err)
			}
		})
	}
}
