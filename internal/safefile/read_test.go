package safefile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestRetryEndsWithTheFirstAnswerThatIsNotStale(t *testing.T) {
	stale := &fs.PathError{Op: "read", Path: "f", Err: syscall.ESTALE}
	for _, last := range []error{nil, fs.ErrNotExist} {
		answers, calls := []error{stale, stale, last, stale}, 0
		_, err := Retry(func() (any, error) {
			calls++
			return nil, answers[calls-1]
		})
		if err != last || calls != 3 {
			t.Errorf("got %v after %d calls, want %v after 3", err, calls, last)
		}
	}
}

func TestAReopenedFileIsNeverPiecedTogetherFromTwo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	if err := Write(path, []byte("first")); err != nil {
		t.Fatal(err)
	}
	file, err := Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if err := file.reopen(); err != nil {
		t.Errorf("the same file: %v", err)
	}
	if err := Write(path, []byte("another")); err != nil {
		t.Fatal(err)
	}
	if err := file.reopen(); !errors.Is(err, errReplaced) {
		t.Errorf("another file: %v", err)
	}
	os.Remove(path)
	if err := file.reopen(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("no file: %v", err)
	}
}
