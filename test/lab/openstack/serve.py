"""Runs one of OpenStack's services in one process, with a schema made from its models, which is far quicker than its
migrations. Nova's parts talk through oslo.messaging's in-memory transport, so there is no broker. start.sh calls it."""
import gc
import os
import sys

# Collecting garbage at the usual rate takes a good part of the services' time.
gc.set_threshold(100_000, 20, 100)

# As Nova's own commands do. Eventlet's resolver would also ask DNS for every address.
os.environ['EVENTLET_NO_GREENDNS'] = 'yes'
import eventlet

eventlet.hubs.get_hub()
eventlet.monkey_patch()
import eventlet.wsgi
import sqlalchemy.orm

# Otherwise a query that has one of OpenStack's own column types is compiled anew each time.
sqlalchemy.types.TypeDecorator.cache_ok = True

SERVICE = sys.argv.pop()
CONF = [os.path.abspath('common.conf'), os.path.abspath(f'{SERVICE}.conf')]
sys.argv += [word for file in CONF for word in ('--config-file', file)]


def database(name):
    return f'postgresql://postgres@127.0.0.1:25432/{name}'


def create_tables(name, metadata):
    metadata.create_all(sqlalchemy.create_engine(database(name), poolclass=sqlalchemy.pool.NullPool))


def listen(port, application):
    eventlet.wsgi.server(eventlet.listen(('127.0.0.1', port)), application, log_output=False)


def keystone():
    from keystone import server
    from keystone.cmd.bootstrap import Bootstrapper
    from keystone.common.sql import upgrades
    from keystone.server.flask import application, core

    server.configure()
    upgrades.offline_sync_database_to_version()
    first = Bootstrapper()
    first.admin_username = first.project_name = first.admin_role_name = 'admin'
    first.admin_password, first.region_id, first.service_name = 'dummy', 'RegionOne', 'keystone'
    first.public_url = first.internal_url = 'http://127.0.0.1:25000/v3'
    first.bootstrap()
    listen(25000, core.setup_app_middleware(application.application_factory()))


def placement():
    from oslo_config import cfg
    from placement import conf, db_api, deploy
    from placement.db.sqlalchemy import models

    config = cfg.ConfigOpts()
    conf.register_opts(config)
    config(sys.argv[1:], project='placement')
    create_tables('placement', models.BASE.metadata)
    db_api.configure(config)
    listen(25778, deploy.loadapp(config))


def glance():
    from glance.cmd import api
    from glance.db.sqlalchemy import models

    create_tables('glance', models.BASE.metadata)
    api.main()


def neutron():
    # Loads the same rows as Neutron's choice does, with less work.
    sqlalchemy.orm.RelationshipProperty.strategy_for(lazy='subquery')(sqlalchemy.orm.strategies.SelectInLoader)
    from neutron.cmd.eventlet import server
    from neutron.db.migration.models import head
    from neutron.plugins.ml2.drivers.l2pop.mech_driver import L2populationMechanismDriver as Driver

    # No agent runs, so a driver that binds nothing of its own is made to call every port bound.
    Driver.connectivity = 'l2'
    Driver.bind_port = lambda _, port: port.set_binding(port.segments_to_bind[0]['id'], 'bridge', {}, status='ACTIVE')
    for hook in ('update_port_precommit', 'update_port_postcommit', 'delete_port_postcommit'):
        setattr(Driver, hook, lambda *_: None)
    create_tables('neutron', head.get_metadata())
    sqlalchemy.orm.configure_mappers()
    server.main()


def nova():
    from nova import config, context, objects, service
    from nova.db.api import models as api_models
    from nova.db.main import models
    from nova.objects import host_mapping
    from oslo_log import log
    from oslo_utils.uuidutils import generate_uuid

    config.parse_args(sys.argv)
    log.setup(config.CONF, 'nova')
    objects.register_all()
    create_tables('nova_api', api_models.BASE.metadata)
    admin = context.get_admin_context()
    for name, uuid in ('nova_cell0', objects.CellMapping.CELL0_UUID), ('nova', generate_uuid()):
        create_tables(name, models.BASE.metadata)
        objects.CellMapping(admin, uuid=uuid, name=name, transport_url='fake:/', database_connection=database(name)).create()
    while not os.path.exists('catalog-is-ready'):
        eventlet.sleep(0.2)
    for part in 'conductor', 'scheduler', 'compute':
        service.Service.create(binary=f'nova-{part}', topic=part).start()
    host_mapping.discover_hosts(admin)
    api = service.WSGIService('osapi_compute')
    api.start()
    api.wait()


globals()[SERVICE]()
