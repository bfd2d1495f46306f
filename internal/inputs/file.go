// Package inputs tells which code a run is of. It learns the files that a user's program reads,
// and keeps in the output folder a history of their versions.
package inputs

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"msnsweep/internal/safefile"
)

// A File is the content of a file.
type File struct {
	// Digest is a SHA-256, or empty for a file that is not there.
	Digest string `json:"digest"`
	// Stamp holds the inode, size and times with which the file had that content, if they can be relied on.
	Stamp string `json:"stamp,omitempty"`
}

// known maps a path and a stamp to a function that gives the File, so that a large one is read once.
var known sync.Map

// Hash reads a regular file, unless it is known by its stamp.
func Hash(path string) (File, error) { return rehash(path, File{}) }

// rehash believes an earlier result for as long as its stamp stands.
func rehash(path string, earlier File) (File, error) {
	return safefile.Retry(func() (File, error) { return rehashOnce(path, earlier) })
}

func rehashOnce(path string, earlier File) (File, error) {
	// A file written within this time may be written again under the same time stamp.
	const stampResolution = 2 * time.Second
	// On NFS only opening a file is sure to refresh its attributes. A pipe in its place must not block.
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return File{}, err
	}
	defer file.Close()
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return File{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return File{}, &fs.PathError{Op: "hash", Path: path, Err: fs.ErrInvalid}
	}
	if time.Since(time.Unix(stat.Ctim.Unix())) < stampResolution {
		return read(file, "")
	}
	stamp := fmt.Sprint(stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano())
	key := [2]string{path, stamp}
	once, _ := known.LoadOrStore(key, sync.OnceValues(func() (File, error) {
		if stamp == earlier.Stamp {
			return earlier, nil
		}
		return read(file, stamp)
	}))
	content, err := once.(func() (File, error))()
	if err != nil {
		known.Delete(key)
	}
	return content, err
}

func read(file *os.File, stamp string) (File, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, file)
	return File{Digest: hex.EncodeToString(sum.Sum(nil)), Stamp: stamp}, err
}

// A Pace keeps a recurring look at files to a fiftieth of the time. The first is due at once.
type Pace struct{ next time.Time }

// IsDue says that it is time for another look.
func (p *Pace) IsDue() bool { return !time.Now().Before(p.next) }

// Spent follows a look that began then.
func (p *Pace) Spent(began time.Time) { p.next = began.Add(50 * time.Since(began)) }
