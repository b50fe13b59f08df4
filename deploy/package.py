"""The Spack recipe. docs/install.md says how to use it."""

from spack.package import CMakePackage, conflicts, depends_on, license, variant, version


class H5weld(CMakePackage):
    """Combines thousands of HDF5 and netCDF-4 files into one."""

    # It is built from a checkout, with `spack dev-build`.
    has_code = False
    license("BSD-3-Clause")
    version("0.1.0")

    variant("mpi", default=True, description="Run as an MPI job")
    variant("fortran", default=True, description="Build the Fortran module")

    conflicts("%gcc@:15")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@4.4:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hdf5@1.10.5:~mpi")
    depends_on("mpi", when="+mpi")
    depends_on("glib@2.68:")
    depends_on("libuv@1.44:")
    depends_on("msgpack-c")
    depends_on("libdeflate")
    depends_on("isa-l")
    depends_on("zstd")
    depends_on("xxhash@0.8:")
    depends_on("jansson@2.13:")
    depends_on("openssl@3:")
    depends_on("libevent")

    def cmake_args(self) -> list[str]:
        return [
            self.define("BUILD_TESTING", False),
            self.define("H5WELD_STATIC_HDF5", False),
            self.define("H5WELD_LZF", False),
            self.define_from_variant("H5WELD_MPI", "mpi"),
            self.define_from_variant("H5WELD_FORTRAN", "fortran"),
        ]
