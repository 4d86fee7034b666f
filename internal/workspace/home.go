package workspace

// Home returns the home folder of the workspace's commands. They can write there, so it must be opened as an [os.Root].
func (w *Workspace) Home() string { return w.path("home") }
