from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info

from ombud.precedents.threads import one_thread


def numpy_threads():
    return {each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]}


def inside():
    with one_thread():
        return numpy_threads()


def test_any_thread_can_limit_blas_and_leaves_it_as_it_was():
    before = numpy_threads()
    assert inside() <= {1}
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(inside).result() <= {1}
    assert numpy_threads() == before
