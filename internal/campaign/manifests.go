package campaign

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"msnsweep/internal/results"
	"msnsweep/internal/safefile"
)

// A keptManifest is the folder's record of a sweep that may still have work in it. Each start writes
// a file of its own, so sweeps that start at the same moment cannot lose each other's.
type keptManifest struct {
	Manifest
	// Superseded says that it was started again in another form. It counts only while a process works on it.
	Superseded bool `json:"superseded,omitempty"`
}

func readKept(path, dir string) (kept keptManifest, err error) {
	if err := safefile.ReadJSON(path, recordFormat, &kept); err != nil {
		return kept, err
	}
	if kept.Started == 0 {
		return kept, safefile.Damaged(path, "it holds no sweep")
	}
	kept.relocate(dir)
	return kept, nil
}

// ReadManifest returns the latest sweep of a folder.
func ReadManifest(dir string) (Manifest, error) {
	kept, err := readKept(results.Folder{Dir: dir}.ManifestPath(), dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = WrongInput(fmt.Errorf("%s is not the output folder of a sweep: %w", dir, err))
	}
	return kept.Manifest, err
}

// HasManifest says whether a sweep was run or planned in a folder.
func HasManifest(dir string) bool { return exists(results.Folder{Dir: dir}.ManifestPath()) }

// ReadKeptManifest returns the sweep in one of a folder's kept manifests, and that folder.
func ReadKeptManifest(path string) (manifest Manifest, dir string, found bool) {
	if filepath.Ext(path) != ".json" {
		return manifest, "", false
	}
	dir = filepath.Join(path, "..", "..")
	kept, err := readKept(path, dir)
	place := results.Folder{Dir: dir}.KeptManifestPath(kept.Started)
	return kept.Manifest, dir, err == nil && sameFile(path, place)
}

// keptManifests returns the readable ones of a folder, the newest first.
func keptManifests(folder results.Folder) (all []keptManifest) {
	paths, _ := folder.KeptManifestPaths()
	for _, path := range paths {
		if kept, err := readKept(path, folder.Dir); err == nil {
			all = append(all, kept)
		}
	}
	slices.SortFunc(all, func(a, b keptManifest) int { return cmp.Compare(b.Started, a.Started) })
	return all
}

func (k keptManifest) write(folder results.Folder) error {
	return safefile.WriteJSON(folder.KeptManifestPath(k.Started), recordFormat, k)
}

// checkManifestPlace refuses a folder in which a file of the user's has the manifest's name.
func (c *Campaign) checkManifestPlace() error {
	path := c.Folder.ManifestPath()
	_, err := ReadManifest(c.Folder.Dir)
	if !safefile.IsDamaged(err) || c.Folder.HasBatches() || len(keptManifests(c.Folder)) > 0 {
		return nil
	}
	const opening = `{"format":1,"content":{"source":`
	data, _ := safefile.ReadFile(path)
	if strings.HasPrefix(opening, string(data[:min(len(data), len(opening))])) {
		return nil // one of ours, cut short
	}
	return fmt.Errorf("%s is not a file of msnsweep's, and the output needs that name", path)
}

// writeManifest makes this the folder's latest sweep.
func (c *Campaign) writeManifest() error {
	if err := c.retireLatest(); err != nil {
		return err
	}
	outDir, err := filepath.Abs(c.Folder.Dir)
	if err != nil {
		return err
	}
	c.OutDir = outDir
	c.Started = time.Now().UnixNano()
	c.Cells = c.grid.Fingerprint()
	if err := safefile.WriteJSON(c.Folder.ManifestPath(), recordFormat, c.Manifest); err != nil {
		return err
	}
	if err := (keptManifest{Manifest: c.Manifest}).write(c.Folder); err != nil {
		return err
	}
	return c.supersedeEarlier()
}

// retireLatest prepares the folder's manifest for being replaced.
func (c *Campaign) retireLatest() error {
	latest, err := ReadManifest(c.Folder.Dir)
	if _, newer := errors.AsType[*safefile.NewerError](err); newer {
		return err
	}
	if safefile.IsDamaged(err) {
		kept, moveErr := c.Folder.SetAside(c.Folder.ManifestPath())
		if moveErr == nil {
			c.Log(fmt.Sprintf("%v; it is now %s", err, kept))
		}
		return moveErr
	}
	if err == nil && latest.OutDir == "" {
		return keptManifest{Manifest: latest}.write(c.Folder) // its release kept none
	}
	return nil
}

// supersedeEarlier drops the manifests that this sweep replaces. A plan that is still queued has its own copy.
func (c *Campaign) supersedeEarlier() error {
	local := liveHeartbeats(c.Folder)
	for _, kept := range keptManifests(c.Folder) {
		if kept.Started >= c.Started || !kept.Superseded && !c.supersedes(kept.Manifest) {
			continue
		}
		var err error
		if slices.ContainsFunc(local, func(beat *heartbeat) bool { return beat.Sweep == kept.Started }) {
			kept.Superseded = true
			err = kept.write(c.Folder)
		} else {
			err = safefile.Remove(c.Folder.KeptManifestPath(kept.Started))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// supersedes says that an earlier sweep came from the same file, which has been edited since or is
// started again. Flags that pick a part of the file leave the rest of the earlier sweep standing.
func (c *Campaign) supersedes(earlier Manifest) bool {
	if !sameOrigin(&c.Manifest, &earlier) {
		return false
	}
	if earlier.Source.Text != c.Source.Text {
		return true
	}
	for _, key := range []string{"algorithms", "problems", "dims", "functions"} {
		if picked := c.Source.Flags[key]; picked != "" && picked != earlier.Source.Flags[key] {
			return false
		}
	}
	if c.Source.Flags["seeds"] == earlier.Source.Flags["seeds"] {
		return true
	}
	opened, err := New(earlier, c.Folder.Dir, c.Reporter)
	return err != nil || !slices.ContainsFunc(opened.Sweep.Seeds, func(seed int64) bool {
		_, shared := slices.BinarySearch(c.Sweep.Seeds, seed)
		return !shared
	})
}

func sameOrigin(a, b *Manifest) bool {
	sameDir := a.Source.Dir == b.Source.Dir || sameFile(a.Source.Dir, b.Source.Dir)
	return sameDir && filepath.Base(a.Source.File) == filepath.Base(b.Source.File)
}

// forgetFinished drops the manifests of other sweeps whose runs are all done, so that `status` need not read them.
func (c *Campaign) forgetFinished() error {
	others := slices.DeleteFunc(keptManifests(c.Folder), func(k keptManifest) bool { return k.Started == c.Started })
	if len(others) == 0 {
		return nil
	}
	done, _, err := c.Folder.Done()
	if err != nil {
		return err
	}
	for _, kept := range others {
		other, err := New(kept.Manifest, c.Folder.Dir, c.Reporter)
		if err != nil || other.grid.Missing(done).Len() > 0 {
			continue
		}
		if err := safefile.Remove(c.Folder.KeptManifestPath(kept.Started)); err != nil {
			return err
		}
	}
	return nil
}
