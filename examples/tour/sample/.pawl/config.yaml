gates:
  test: sh test.sh
