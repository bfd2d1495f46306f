package inputs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const testProgram = `{"command":"python3 f.py","files":"0123"}`

// A study is a sweep's folder and the versions in its output folder.
type study struct {
	*testing.T
	dir, versions string
	ignored       map[string]bool
}

func newStudy(t *testing.T) *study { return &study{T: t, dir: t.TempDir(), versions: t.TempDir()} }

func (s *study) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// history reads it afresh, as another command or host would.
func (s *study) history() *History {
	h, err := ReadHistory(s.versions, Program("python3 f.py", "0123"), s.dir, s.ignored)
	s.check(err)
	return h
}

// write returns the file as a process would report it.
func (s *study) write(name, text string) map[string]File {
	s.check(os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o666))
	file, err := Hash(filepath.Join(s.dir, name))
	s.check(err)
	return map[string]File{name: file}
}

func (s *study) choose(refuted map[string]float64) Choice {
	choice, err := s.history().Choose(refuted)
	s.check(err)
	return choice
}

func isChanged(err error) bool {
	_, changed := errors.AsType[*ChangedError](err)
	return changed
}

func TestAnEditMakesAVersionAndPuttingItBackFindsTheOld(t *testing.T) {
	s := newStudy(t)
	s.check(s.history().Add("", s.write("model.py", "1")))
	s.write("plot.py", "unrelated")
	if choice := s.choose(nil); choice.Version != "" || choice.Changed != nil {
		t.Errorf("an unrelated file gave %+v", choice)
	}
	s.write("model.py", "2")
	second := s.choose(nil)
	if !second.IsNew || !slices.Equal(second.Changed, []string{"model.py"}) || !isChanged(s.history().Verify("")) {
		t.Errorf("an edit gave %+v", second)
	}
	s.check(os.Remove(filepath.Join(s.dir, "model.py")))
	if third := s.choose(nil); !third.IsNew || third.Version == second.Version {
		t.Errorf("a removal gave %+v", third)
	}
	for text, want := range map[string]string{"1": "", "2": second.Version} {
		s.write("model.py", text)
		if choice := s.choose(nil); choice.IsNew || choice.Version != want {
			t.Errorf("with %s put back: %+v, want %q", text, choice, want)
		}
	}
}

func TestARefutedVersionIsPassedOver(t *testing.T) {
	s := newStudy(t)
	second := s.choose(map[string]float64{"": 5}).Version
	if !strings.HasPrefix(second, "rescored@") || s.choose(nil).Version != second {
		t.Fatalf("after a refutation the version is %q, and then %q", second, s.choose(nil).Version)
	}
	if back := s.choose(map[string]float64{second: 4}); back.IsNew || back.Version != "" {
		t.Errorf("the first version is not tried again: %+v", back)
	}
}

func TestHostsAgreeOnOneContent(t *testing.T) {
	s := newStudy(t)
	var accepted atomic.Int32
	var hosts sync.WaitGroup
	for i := range 8 {
		h := s.history()
		hosts.Go(func() {
			own := h.Add("", map[string]File{fmt.Sprint("own", i): {Digest: "1"}})
			common := h.Add("", map[string]File{"model.py": {Digest: fmt.Sprint(i)}})
			if common == nil {
				accepted.Add(1)
			}
			if own != nil || common != nil && !isChanged(common) {
				t.Error(own, common)
			}
		})
	}
	hosts.Wait()
	if recorded := len(s.history().inputs[""]); accepted.Load() != 1 || recorded != 9 {
		t.Errorf("%d contents of one file were accepted, and %d of 9 files recorded", accepted.Load(), recorded)
	}
}

func TestAStampThatStandsSparesTheHashing(t *testing.T) {
	s := newStudy(t)
	s.write("data", "1")
	time.Sleep(2100 * time.Millisecond) // a younger stamp is not relied on
	file, err := Hash(filepath.Join(s.dir, "data"))
	s.check(err)
	known.Clear()
	s.check(s.history().Add("", map[string]File{"data": {Digest: "not read again", Stamp: file.Stamp}}))
	s.check(s.history().Verify(""))
	s.write("data", "2")
	if !isChanged(s.history().Verify("")) {
		t.Error("an edit of the same size was missed")
	}
}

func TestWhatIsNoInput(t *testing.T) {
	s := newStudy(t)
	s.check(s.history().Add("", map[string]File{filepath.Join(s.dir, "only on a node"): {Digest: "1"}}))
	for _, name := range []string{"counter", "licence.dat"} {
		s.check(s.history().Add("", s.write(name, "1")))
	}
	process := s.history().NewInPlace("")
	time.Sleep(50 * time.Millisecond) // files are stamped by a coarse clock
	s.write("counter", "2")
	s.write("child's", "1")
	s.check(process.Check([]Opening{{Path: "counter"}, {Path: "counter", IsWrite: true}, {Path: "child's"}}, true))
	s.write("child's", "2")
	s.write("licence.dat", "2")
	s.ignored = map[string]bool{"*.dat": true}
	s.check(s.history().Verify(""))
}

func TestAnEditUnderAProcessIsSeen(t *testing.T) {
	s := newStudy(t)
	s.write("cfg", "1")
	process := s.history().NewInPlace("")
	s.check(process.Check([]Opening{{Path: "cfg"}}, false))
	s.write("cfg", "2")
	s.check(os.Chtimes(filepath.Join(s.dir, "cfg"), time.Time{}, time.Now().Add(time.Second)))
	if err := process.Check(nil, true); !isChanged(err) {
		t.Errorf("the edit gave %v", err)
	}
}

func TestADatabaseIsAnInputUntilItChangesUnderAProcess(t *testing.T) {
	s := newStudy(t)
	s.write("log.db", "1")
	s.write("materials.db", "1")
	process := s.history().NewInPlace("")
	openings := []Opening{{Path: "log.db", IsDatabase: true}, {Path: "materials.db", IsDatabase: true}}
	s.check(process.Check(openings, false))
	s.write("log.db", "2")
	s.check(os.Chtimes(filepath.Join(s.dir, "log.db"), time.Time{}, time.Now().Add(time.Second)))
	s.check(process.Check(nil, true))
	s.check(s.history().Verify(""))
	s.write("materials.db", "2")
	if err := s.history().Verify(""); !isChanged(err) {
		t.Errorf("the edit gave %v", err)
	}
}

func TestFoldersConflictOnlyInFilesThatBothHaveRead(t *testing.T) {
	a, b := newStudy(t), newStudy(t)
	a.check(a.history().Add("", a.write("model.py", "1")))
	b.check(b.history().Add("", b.write("table", "1")))
	for _, want := range []string{"", "model.py"} {
		if got, err := Conflict(a.versions, b.versions, testProgram); got != want || err != nil {
			t.Errorf("the conflict is %q, %v, want %q", got, err, want)
		}
		b.check(b.history().Add("", b.write("model.py", "2")))
	}
}
