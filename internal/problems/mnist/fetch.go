package mnist

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"msnsweep/internal/data"
	"msnsweep/internal/safefile"
	"msnsweep/param"
)

// maxDownload is over twice the largest published file.
const maxDownload = 64 << 20

// stallLimit is how long a server may stay silent. Compute nodes often drop
// packets to the internet instead of refusing them.
var stallLimit = 30 * time.Second

// A Download says what Fetch is to get.
type Download struct {
	// DataSet is one of Published.
	DataSet string
	// DataDir is the user's folder of data sets, or empty for the cache folder.
	DataDir string
	// Mirror, if not empty, is the URL of a folder to use instead of the usual ones.
	Mirror string
	// Progress returns a writer that is shown a file's bytes as they arrive. Size is -1 if unknown.
	Progress func(file string, size int64) io.WriteCloser
}

// Published lists the data sets that Fetch can get.
func Published() []string {
	var names []string
	for _, s := range published {
		names = append(names, s.name)
	}
	return names
}

// Fetch downloads the files of which there is no sound copy yet, and returns the
// folder to give to --data. It writes only in a sub-folder named after the data
// set, and a file appears there only whole and with the right checksum. Another
// file of its name is renamed, since it may be the user's own data.
func Fetch(ctx context.Context, d Download) (root string, err error) {
	s, ok := publishedSource(d.DataSet)
	if !ok {
		return "", param.Unknown("data set", d.DataSet, Published())
	}
	if d.Mirror != "" {
		s.mirrors = []string{strings.TrimRight(d.Mirror, "/")}
	}
	if root, err = rootFolder(d.DataDir); err != nil {
		return "", err
	}
	for i, p := range parts {
		if _, err := s.find(root, i); err == nil {
			continue
		}
		folder := filepath.Join(root, s.name)
		if err := safefile.MkdirAll(folder); err != nil { // fails before the download, not after
			return "", err
		}
		archive, err := d.fromAnyMirror(ctx, s, i)
		if err != nil {
			return "", err
		}
		path := filepath.Join(folder, p.name+".gz")
		if err := os.Rename(path, path+".replaced-"+safefile.Unique()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		if err := safefile.Write(path, archive); err != nil {
			return "", err
		}
	}
	return root, nil
}

func (d Download) fromAnyMirror(ctx context.Context, s source, i int) ([]byte, error) {
	var faults []error
	for _, mirror := range s.mirrors {
		name := parts[i].name + ".gz"
		archive, err := d.get(ctx, mirror, name)
		var content []byte
		var file contents
		if err == nil {
			content, err = data.Unpack(archive)
		}
		if err == nil {
			file, err = parts[i].decode(content)
		}
		if err == nil {
			err = s.verify(i, file)
		}
		if err == nil || ctx.Err() != nil {
			return archive, ctx.Err()
		}
		faults = append(faults, fmt.Errorf("%s/%s: %w", mirror, name, err))
	}
	return nil, fmt.Errorf("%w\ntry again on a machine with internet access, or name another server with --mirror",
		errors.Join(faults...))
}

func (d Download) get(ctx context.Context, mirror, name string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	giveUp := func() { cancel(fmt.Errorf("the server was silent for %v", stallLimit)) }
	alarm := watchdog{time.AfterFunc(stallLimit, giveUp)}
	defer alarm.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, mirror+"/"+name, nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper only repeats the URL
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s", response.Status)
	}
	progress := d.Progress(name, response.ContentLength)
	defer progress.Close()
	var archive bytes.Buffer
	_, err = io.Copy(io.MultiWriter(&archive, progress, alarm), http.MaxBytesReader(nil, response.Body, maxDownload))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("it is larger than %d MiB", maxDownload>>20)
	}
	return archive.Bytes(), err
}

// A watchdog is a timer that every write resets.
type watchdog struct{ *time.Timer }

func (w watchdog) Write(received []byte) (int, error) {
	w.Reset(stallLimit)
	return len(received), nil
}
