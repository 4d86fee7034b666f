// Package crash names the points between Pawl's writes, so that a test can kill
// the process at each of them and check that resuming loses nothing.
package crash

// Hook is called at every point. Only a test sets it, before anything runs.
var Hook func(point string)

// Point marks a place where one write is done and the next has not begun.
func Point(name string) {
	if Hook != nil {
		Hook(name)
	}
}
