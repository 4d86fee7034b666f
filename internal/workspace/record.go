package workspace

import (
	"encoding/json"
	"os"
	"slices"

	"pawl/internal/disk"
	"pawl/internal/run"
	"pawl/internal/toolchain"
)

const installRecordFile = "setup.json"

// installRecord describes a setup that succeeded. It is stored in the workspace, so its JSON names never change.
type installRecord struct {
	// Key is a digest of all that setup depended on. It is empty if nothing usable is installed.
	Key string `json:"key"`
	// Outputs are the paths that setup left in the checkout.
	Outputs []string `json:"outputs"`
	// Home are the names that setup left at the top of the home directory.
	Home []string `json:"home"`
	// Fingerprint identifies the outputs as setup left them.
	Fingerprint string `json:"fingerprint"`
	// At is the commit on which setup ran.
	At run.Commit `json:"at,omitempty"`
	// DependenciesOnly is true if setup is known to have left nothing of the commit's source.
	DependenciesOnly bool `json:"dependencies_only,omitempty"`
	// HomeCache is a digest of ~/.cache as setup left it.
	HomeCache string `json:"home_cache,omitempty"`
}

// readInstallRecord returns an empty record if the file is missing or damaged. Setup then simply runs again.
func readInstallRecord(dir workspaceDir) installRecord {
	data, err := os.ReadFile(dir.join(installRecordFile))
	if err != nil {
		return installRecord{}
	}
	var record installRecord
	if err := json.Unmarshal(data, &record); err != nil {
		return installRecord{}
	}
	return record
}

func (r installRecord) write(dir workspaceDir) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return disk.WriteFiles(string(dir), map[string]string{installRecordFile: string(data)})
}

// buildsFromSource reports whether any change to the project makes the recorded outputs of a setup stale.
func (r installRecord) buildsFromSource(setup run.Setup) bool {
	return setup.Builds || setup.Detected && slices.ContainsFunc(r.Outputs, toolchain.IsBuilt)
}

// installFingerprint covers the outputs of setup, and the programs that setup may have put in the home directory.
func installFingerprint(dir workspaceDir, outputs []string) string {
	return disk.Fingerprint(dir.tree(), outputs...) + disk.Fingerprint(dir.home().path, toolchain.HomePrograms()...)
}
