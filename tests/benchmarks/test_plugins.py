from harness.testing import benchmarks

test_moons = benchmarks()
test_digits = benchmarks(problem="digits")
test_cancer = benchmarks(workload="logistic")
test_vector = benchmarks(workload="vector")
