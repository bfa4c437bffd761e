//! The demo's maps and weather, for the `living` module.

use std::sync::LazyLock;

use leasehold::{
    Context, DVec2, Name,
    living::{Climate, Happening, Land, Living, Mail, Refused, Reply, Request, Settings},
};

use crate::{Demo, Message, building, grove, raising, village};

static SETTINGS: LazyLock<Settings> = LazyLock::new(|| {
    let climate = Climate {
        fronts: vec![(Name::new("rain"), 0.5)],
        period_hours: 3,
        cell: 256,
        life_hours: 4,
        radius: 110,
        wind: DVec2::new(50.0, 10.0),
        gust: 10.0,
    };
    Settings {
        founding_radius: 16,
        authored: vec![village::map(), grove::map()],
        definitions: vec![grove::definition()],
        default_land: Land { climate, ..Land::default() },
        ..Settings::default()
    }
});

impl From<Mail> for Message {
    fn from(mail: Mail) -> Self {
        Self::Living(mail)
    }
}

impl Living for Demo {
    fn settings(&self) -> &Settings {
        &SETTINGS
    }

    fn replied(&self, cx: &mut Context<'_, Self>, request: Request, result: Result<Reply, Refused>) {
        match (request, cx.as_entity()) {
            (Request::Build(_), Some(mut builder)) => building::tell_builder(&mut builder, result),
            (Request::Build(build), None) => raising::close_order(cx, build.kind),
            _ => {}
        }
    }

    fn happened(&self, cx: &mut Context<'_, Self>, happening: Happening) {
        match happening {
            Happening::Scattered(tree) => grove::scatter(cx, tree.spot),
            Happening::Built(built) => building::erect(cx, built),
            Happening::Demolished(gone) => building::order_demolition(cx, gone),
            _ => {}
        }
    }
}
