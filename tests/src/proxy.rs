use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
    sync::watch,
    task::{JoinHandle, JoinSet},
};

/// Passes loopback connections on, until it is told to go silent with its sockets left open.
pub struct Proxy {
    pub url: String,
    silent: watch::Sender<bool>,
    task: JoinHandle<()>,
}

impl Proxy {
    pub async fn to(address: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.expect("a free port");
        let url = format!("http://{}", listener.local_addr().expect("it is bound"));
        let (address, silent) = (address.to_owned(), watch::Sender::new(false));
        let silence = silent.clone();
        let task = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((near, _)) = listener.accept().await {
                connections.spawn(pass_on(near, address.clone(), silence.subscribe()));
            }
        });
        Self { url, silent, task }
    }

    /// A connection that was silenced stays so. New ones work again afterwards.
    pub fn set_silent(&self, silent: bool) {
        self.silent.send_replace(silent);
    }
}

async fn pass_on(
    mut near: TcpStream,
    address: String,
    mut silent: watch::Receiver<bool>,
) -> std::io::Result<()> {
    let mut far = TcpStream::connect(address).await?;
    near.set_nodelay(true).and(far.set_nodelay(true))?;
    tokio::select! {
        biased;
        _ = silent.wait_for(|silent| *silent) => {}
        copied = copy_bidirectional(&mut near, &mut far) => return copied.map(drop),
    }
    std::future::pending().await
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}
