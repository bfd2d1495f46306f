package mnist

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"
)

// A meter counts the bytes that progress bars are shown.
type meter struct{ bytes.Buffer }

func (*meter) Close() error { return nil }

func (m *meter) download(dir, mirror string) Download {
	progress := func(string, int64) io.WriteCloser { return m }
	return Download{DataSet: "mnist", DataDir: dir, Mirror: mirror, Progress: progress}
}

// serve starts a local mirror that hands each request the right file.
func serve(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, archive []byte)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i := slices.IndexFunc(parts[:], func(p part) bool { return p.name+".gz" == path.Base(r.URL.Path) })
		answer(w, r, zipped(tinyFiles(0)[i]))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func honestly(w http.ResponseWriter, _ *http.Request, archive []byte) { _, _ = w.Write(archive) }

func TestFetchGetsOnlyWhatIsMissingOrDamaged(t *testing.T) {
	publishTiny(t)
	var requests atomic.Int64
	published[0].mirrors = []string{
		serve(t, func(w http.ResponseWriter, r *http.Request, _ []byte) { http.NotFound(w, r) }),
		serve(t, func(w http.ResponseWriter, r *http.Request, archive []byte) {
			requests.Add(1)
			honestly(w, r, archive)
		}),
	}
	dir, progress := t.TempDir(), new(meter)
	fetch := func(want int64) {
		t.Helper()
		_, err := Fetch(t.Context(), progress.download(dir, ""))
		check(t, err)
		_, err = load("mnist", dir)
		check(t, err)
		if got := requests.Swap(0); got != want {
			t.Errorf("%d files were downloaded, want %d", got, want)
		}
	}
	users := filepath.Join(dir, parts[0].name)
	write(t, users, []byte("a damaged copy"))
	fetch(4)
	fetch(0)
	progress.Reset()
	check(t, os.Truncate(filepath.Join(dir, "mnist", parts[2].name+".gz"), 50))
	fetch(1)
	if !bytes.Equal(progress.Bytes(), zipped(tinyFiles(0)[2])) {
		t.Errorf("the progress bar saw %d bytes", progress.Len())
	}
	if kept, _ := os.ReadFile(users); string(kept) != "a damaged copy" {
		t.Error("a file of the user's was overwritten")
	}
}

func TestFetchKeepsNothingFromAFaultyServer(t *testing.T) {
	publishTiny(t)
	defer func(limit time.Duration) { stallLimit = limit }(stallLimit)
	for want, answer := range map[string]func(http.ResponseWriter, *http.Request, []byte){
		"404 Not Found": func(w http.ResponseWriter, r *http.Request, _ []byte) { http.NotFound(w, r) },
		"not an IDX file": func(w http.ResponseWriter, r *http.Request, _ []byte) {
			honestly(w, r, []byte("<html>Log in first</html>"))
		},
		"checksum": func(w http.ResponseWriter, r *http.Request, _ []byte) {
			honestly(w, r, zipped(tinyFiles(2)[0]))
		},
		"cut short": func(w http.ResponseWriter, r *http.Request, archive []byte) {
			honestly(w, r, archive[:100])
		},
		"larger than 64 M": func(w http.ResponseWriter, r *http.Request, _ []byte) {
			honestly(w, r, make([]byte, maxDownload+1))
		},
		"was silent": func(w http.ResponseWriter, r *http.Request, archive []byte) {
			honestly(w, r, archive[:100])
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		},
	} {
		stallLimit = time.Minute
		if want == "was silent" {
			stallLimit = 50 * time.Millisecond
		}
		dir, mirror := t.TempDir(), serve(t, answer)
		_, err := Fetch(t.Context(), new(meter).download(dir, mirror+"/"))
		wantError(t, err, mirror+"/train-images-idx3-ubyte.gz", want, "--mirror")
		if left, _ := os.ReadDir(filepath.Join(dir, "mnist")); len(left) > 0 {
			t.Errorf("%s: %v was left behind", want, left)
		}
	}
}

func TestFetchStopsWhenCancelled(t *testing.T) {
	publishTiny(t)
	ctx, cancel := context.WithCancel(t.Context())
	mirror := serve(t, func(_ http.ResponseWriter, r *http.Request, _ []byte) {
		cancel()
		<-r.Context().Done()
	})
	if _, err := Fetch(ctx, new(meter).download(t.TempDir(), mirror)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
