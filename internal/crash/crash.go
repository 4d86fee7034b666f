// Package crash marks the points between Pawl's writes, so that a test can kill the process at each point and check
// that resuming loses nothing.
package crash

// Hook is called at every point, with the point's name. Only a test sets Hook, and it does so before anything runs.
var Hook func(point string)

// Point marks a place where one write is complete and the next write has not begun.
func Point(name string) {
	if Hook != nil {
		Hook(name)
	}
}
