//! Loading a plugin.

use std::path::{Path, PathBuf};

use smalti_ir::{Result, ensure, error};
use smalti_vhlo::Version;

use crate::Setting;
use crate::sys::Api;

/// The environment variable that has the path of a plugin.
pub const PLUGIN_VARIABLE: &str = "SMALTI_PJRT";

/// A shared library with XLA for one kind of device. It stays loaded until the process ends.
#[derive(Clone)]
pub struct Plugin {
    pub(crate) api: Api,
    pub(crate) path: PathBuf,
    stablehlo_version: Version,
}

impl Plugin {
    /// Loads the plugin at `path`, which runs its code.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::open(path).map_err(|error| error.about(format_args!("the PJRT plugin {}", path.display())))
    }

    /// Loads the plugin that [`PLUGIN_VARIABLE`] names, if that is set.
    pub fn from_environment() -> Result<Option<Self>> {
        std::env::var_os(PLUGIN_VARIABLE).filter(|path| !path.is_empty()).map(Self::load).transpose()
    }

    fn open(path: &Path) -> Result<Self> {
        // The loader would search the system's folders for a name without a slash.
        let path = path.canonicalize().map_err(|fault| error!("it cannot be opened: {fault}"))?;
        ensure!(path.is_file(), "it is a folder: name the shared library in it");
        let api = Api::load(&path)?;
        let newest = match api.attributes()?.get("stablehlo_current_version") {
            Some(Setting::Ints(parts)) => parts.iter().map(i64::to_string).collect::<Vec<_>>().join(".").parse()?,
            _ => return Err(error!("it does not say which version of StableHLO it reads")),
        };
        Ok(Self { api, path, stablehlo_version: Version::CURRENT.min(newest) })
    }

    /// The major and the minor version of its C interface.
    pub fn api_version(&self) -> (i32, i32) {
        self.api.version
    }

    /// The version for which programs are written: the newest that both the plugin and smalti know.
    pub fn stablehlo_version(&self) -> Version {
        self.stablehlo_version
    }
}
