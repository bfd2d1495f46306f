package results

import (
	"math/rand"
	"path/filepath"
	"slices"
	"testing"
	"testing/quick"

	"msnsweep/internal/safefile"
)

func TestARunIDParsesBack(t *testing.T) {
	roundTrip := func(seed int64) bool {
		cellID, got, ok := ParseRunID(RunID("00ff", seed))
		return ok && cellID == "00ff" && got == seed
	}
	if err := quick.Check(roundTrip, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
	for _, id := range []string{"", "00ff", "00ff-", "00ff-1x", "00ff-1-2"} {
		if _, _, ok := ParseRunID(id); ok {
			t.Errorf("%q was taken", id)
		}
	}
}

func TestANameCannotLeadOutOfTheOutputFolder(t *testing.T) {
	for name, want := range map[string]string{
		"my sweep 5%": "my sweep 5%", "../x": ".._x", "..": "_..", "a\nb\\c": "a_b_c",
	} {
		if got := DefaultFolder(name).Dir; got != filepath.Join("out", want) {
			t.Errorf("%q became %q", name, got)
		}
	}
}

func TestSavedStatesLeavesStrangersOut(t *testing.T) {
	f := Folder{Dir: t.TempDir()}
	checkpoint, journal := f.CheckpointPath(RunID("ab", 3)), f.JournalPath(RunID("cd", -1))
	for _, path := range []string{
		checkpoint, filepath.Join(journal, "x"), f.CheckpointPath("notes"), f.path(checkpointsDir, "ab-4.txt"),
	} {
		if err := safefile.Write(path, nil); err != nil {
			t.Fatal(err)
		}
	}
	want := []SavedState{{checkpoint, "ab", 3}, {journal, "cd", -1}}
	if got := must(t, f.SavedStates); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
