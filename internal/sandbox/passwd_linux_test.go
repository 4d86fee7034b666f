package sandbox

import "testing"

func TestWithHome(t *testing.T) {
	const root = "root:x:0:0::/root:/bin/sh\n"
	for _, c := range []struct{ passwd, home, want string }{
		{root + "me:x:7:8:Me:/home/me:/bin/sh", "/new", root + "me:x:7:8:Me:/new:/bin/sh\n"},
		{root, "/new", root + "user:x:7:8::/new:/bin/sh\n"},
		{root, "/a:b", root},
	} {
		if got := withHome(c.passwd, 7, 8, c.home); got != c.want {
			t.Errorf("with the home %s, %q became %q", c.home, c.passwd, got)
		}
	}
}
