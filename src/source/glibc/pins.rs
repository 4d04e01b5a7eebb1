//! The packages of each pinned glibc.

use super::Glibc;
use super::Registry::{CondaForge, Debian};

/// Each architecture's, from the oldest to the newest.
#[rustfmt::skip]
pub static PINS: [Glibc; 13] = [
    Glibc {
        multiarch: "x86_64-linux-gnu",
        minor: 17,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-64-2.17-h0157908_18.conda", "69ab5804bdd2e8e493d5709eebff382a72fab3e9af6adf93a237ccf8f7dbd624"),
            ("kernel-headers_linux-64-3.10.0-he073ed8_18.conda", "a922841ad80bd7b222502e65c07ecb67e4176c4fa5b03678a005f39fcc98be4b"),
        ],
    },
    Glibc {
        multiarch: "x86_64-linux-gnu",
        minor: 28,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-64-2.28-h4ee821c_9.conda", "c47299fe37aebb0fcf674b3be588e67e4afb86225be4b0d452c7eb75c086b851"),
            ("kernel-headers_linux-64-4.18.0-he073ed8_9.conda", "41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a"),
        ],
    },
    Glibc {
        multiarch: "x86_64-linux-gnu",
        minor: 34,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-64-2.34-h087de78_3.conda", "08c50c314b331730eeb8f87c39a45e5426a5463e078392ab283e2552d753443e"),
            ("kernel-headers_linux-64-5.14.0-he073ed8_3.conda", "c4d973dd80ab10028b3e4c58c1c6d8f437bfeaf6069dafb1130dabc550e9caf4"),
        ],
    },
    Glibc {
        multiarch: "x86_64-linux-gnu",
        minor: 39,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-64-2.39-hc4b9eeb_5.conda", "166badbc1ea58fedec35f782fc0abe616cb0604ae8d8ea4be46285c99ea1a4e8"),
            ("kernel-headers_linux-64-6.12.0-he073ed8_5.conda", "ba53274bb216ea005281274c44d40640288f95b43f38556919e2107fb8085d87"),
        ],
    },
    Glibc {
        multiarch: "aarch64-linux-gnu",
        minor: 17,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-aarch64-2.17-h68829e0_18.conda", "1e478bfd87c296829e62f0cae37e591568c2dcfc90ee6228c285bb1c7130b915"),
            ("kernel-headers_linux-aarch64-4.18.0-h05a177a_18.conda", "99731884b26d5801c931f6ed4e1d40f0d1b2efc60ab2d1d49e9b3a6508a390df"),
        ],
    },
    Glibc {
        multiarch: "aarch64-linux-gnu",
        minor: 28,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-aarch64-2.28-h585391f_9.conda", "1bd2db6b2e451247bab103e4a0128cf6c7595dd72cb26d70f7fadd9edd1d1bc3"),
            ("kernel-headers_linux-aarch64-4.18.0-h05a177a_9.conda", "5d224bf4df9bac24e69de41897c53756108c5271a0e5d2d2f66fd4e2fbc1d84b"),
        ],
    },
    Glibc {
        multiarch: "aarch64-linux-gnu",
        minor: 34,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-aarch64-2.34-h96c1060_3.conda", "5a7bd6d0e34aa517aef68f902659f65090c7a022cb194114cca858efa6faacd0"),
            ("kernel-headers_linux-aarch64-5.14.0-h05a177a_3.conda", "2b7a5ee2d377ce1d923870c3e235360ea401fd8a8f086d88ef6b56c986eae725"),
        ],
    },
    Glibc {
        multiarch: "aarch64-linux-gnu",
        minor: 39,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-aarch64-2.39-h934ec21_5.conda", "1686d3f82085e0e6cfbd59a64b42f94ae59fe8872265bdf293f64b8aee3c5b10"),
            ("kernel-headers_linux-aarch64-6.12.0-h05a177a_5.conda", "6746243b0d45dcd18f5396ff88f75e1a098af0a7b2281fbb3b80aa44a68bc779"),
        ],
    },
    Glibc {
        multiarch: "i386-linux-gnu",
        minor: 36,
        registry: Debian,
        packages: &[
            ("cross-toolchain-base/libc6-i386-cross_2.36-8cross1_all.deb", "59ccde027a453b6a00e45de4ed6ec9e5c50ac43d41bbed4ddcfc518beeef1360"),
            ("cross-toolchain-base/libc6-dev-i386-cross_2.36-8cross1_all.deb", "75d249b63e127b93b6d13e22f3d44941cedc1daef27ca3dff65db33abe1869aa"),
            ("cross-toolchain-base/linux-libc-dev-i386-cross_6.1.4-1cross1_all.deb", "4d464d9fa6f3a30079985e47f97d106318edfc38d87020b0ffe09cbc2d7ff2df"),
        ],
    },
    Glibc {
        multiarch: "arm-linux-gnueabi",
        minor: 36,
        registry: Debian,
        packages: &[
            ("cross-toolchain-base/libc6-armel-cross_2.36-8cross1_all.deb", "1f263368de455d680381c6665956770e63f7646084cc4d8393750e23475dde13"),
            ("cross-toolchain-base/libc6-dev-armel-cross_2.36-8cross1_all.deb", "c0f6385b372dcdcbd6c4b1628cc3c41c4d114d591665b763f62e33947d032117"),
            ("cross-toolchain-base/linux-libc-dev-armel-cross_6.1.4-1cross1_all.deb", "b62b393dbc326f7d45571cfb11ae96863af6640269212b9bdb28a86b7fe05809"),
        ],
    },
    Glibc {
        multiarch: "arm-linux-gnueabihf",
        minor: 36,
        registry: Debian,
        packages: &[
            ("cross-toolchain-base/libc6-armhf-cross_2.36-8cross1_all.deb", "bd4c250aef23a6145ad2749f7a54e0dca1c13bd520a34a8b3ba831284da93dc3"),
            ("cross-toolchain-base/libc6-dev-armhf-cross_2.36-8cross1_all.deb", "e15fbc0c42bc12ef4fc809aac3780cf5fb455c40691a0ad1fbb591d49898d8dc"),
            ("cross-toolchain-base/linux-libc-dev-armhf-cross_6.1.4-1cross1_all.deb", "f3c313d843558fea7e3ebe3768607c14c17d769f8954580a9d829c8de18827a1"),
        ],
    },
    Glibc {
        multiarch: "riscv64-linux-gnu",
        minor: 36,
        registry: Debian,
        packages: &[
            ("cross-toolchain-base-ports/libc6-riscv64-cross_2.36-8cross1_all.deb", "93f10d4bb0f279812121194e7dbdb61b14a70065d9cd6f25de4b08899a878195"),
            ("cross-toolchain-base-ports/libc6-dev-riscv64-cross_2.36-8cross1_all.deb", "0c1db013abf431ecff01ec900aa2842a3e1cf5bee62ed91b6b047c43110f3157"),
            ("cross-toolchain-base-ports/linux-libc-dev-riscv64-cross_6.1.4-1cross1_all.deb", "51c8f1429724107fc9d34d584bdf3fed64e42cc302f65a4a0cf48cc9f0ece0af"),
        ],
    },
    Glibc {
        multiarch: "riscv64-linux-gnu",
        minor: 39,
        registry: CondaForge,
        packages: &[
            ("sysroot_linux-riscv64-2.39-h3342cb4_6.conda", "e363a9fe608c34d68c717b0a3d25d1d60aa9ef88aad81a2d250af176701a0502"),
            ("kernel-headers_linux-riscv64-6.12.0-hd2404c4_6.conda", "ae53b10fc75d56b56afd38030831a425290bd98dcf7f979a7ebf1cf895567143"),
        ],
    },
];
