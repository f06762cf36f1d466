//! What Windows knows of a file or a volume, and std does not tell.

#![expect(unsafe_code, reason = "stable std has no change time, file index or free space")]

use std::{
    fs::File,
    io,
    os::windows::{ffi::OsStrExt, io::AsRawHandle},
    path::Path,
};

use windows_sys::Win32::Storage::FileSystem::{
    BY_HANDLE_FILE_INFORMATION, FILE_BASIC_INFO, FileBasicInfo, GetDiskFreeSpaceExW, GetFileInformationByHandle,
    GetFileInformationByHandleEx,
};

use super::Space;

pub struct Details {
    /// When anything about the file last changed, in Windows's ticks. FAT keeps no such time, and gives 0.
    pub changed: u64,
    /// Its number on its volume.
    pub index: u64,
    pub volume: u32,
    /// How many names it has.
    pub links: u32,
}

pub fn details(file: &File) -> io::Result<Details> {
    let handle = file.as_raw_handle();
    let mut times = FILE_BASIC_INFO::default();
    let mut identity = BY_HANDLE_FILE_INFORMATION::default();
    // SAFETY: the handle is open, and each call fills the struct that it is given, whose type and size it expects.
    let succeeded = unsafe {
        GetFileInformationByHandleEx(handle, FileBasicInfo, (&raw mut times).cast(), size_of_val(&times) as u32) != 0
            && GetFileInformationByHandle(handle, &raw mut identity) != 0
    };
    if !succeeded {
        return Err(io::Error::last_os_error());
    }
    Ok(Details {
        changed: times.ChangeTime as u64,
        index: u64::from(identity.nFileIndexHigh) << 32 | u64::from(identity.nFileIndexLow),
        volume: identity.dwVolumeSerialNumber,
        links: identity.nNumberOfLinks,
    })
}

/// The size of the volume that has a directory.
pub fn space(dir: &Path) -> Option<Space> {
    let name: Vec<u16> = dir.as_os_str().encode_wide().chain([0]).collect();
    let mut space = Space { free: 0, total: 0 };
    // SAFETY: the name ends with a zero, and the call writes one number to each pointer that is not null.
    let succeeded = unsafe {
        GetDiskFreeSpaceExW(name.as_ptr(), &raw mut space.free, &raw mut space.total, std::ptr::null_mut()) != 0
    };
    succeeded.then_some(space)
}
