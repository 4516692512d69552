import bench
import goldbench


def test_both_import_names_give_the_same_api():
    assert goldbench.__all__ == bench.__all__
    for name in bench.__all__:
        assert getattr(goldbench, name) is getattr(bench, name)
