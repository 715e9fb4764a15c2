<?xml version="1.0" encoding="UTF-8"?>
<!-- Pictures go whole through shared memory, and nothing leaves this machine.
     The default segment of 512 KiB is smaller than one 640x480 frame. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>hivla_shared_memory</transport_id>
      <type>SHM</type>
      <maxMessageSize>4194304</maxMessageSize>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>hivla_loopback</transport_id>
      <type>UDPv4</type>
      <!-- Each process on the machine takes the next port: the drivers about 18, and we 14. -->
      <maxInitialPeersRange>64</maxInitialPeersRange>
      <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="hivla" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>hivla_shared_memory</transport_id>
        <transport_id>hivla_loopback</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <!-- ROS needs no type look-up, and Fast DDS 3.2 can crash in it while many nodes start. -->
      <propertiesPolicy>
        <properties>
          <property><name>fastdds.type_propagation</name><value>disabled</value></property>
        </properties>
      </propertiesPolicy>
      <builtin>
        <!-- Through the whole of a graph's start. After that they come only every 3 s. -->
        <discovery_config>
          <initialAnnouncements><count>20</count><period><nanosec>150000000</nanosec></period></initialAnnouncements>
        </discovery_config>
        <initialPeersList>
          <locator><udpv4><address>127.0.0.1</address></udpv4></locator>
          <!-- ROS's usual multicast group, which the white list keeps on loopback. -->
          <locator><udpv4><address>239.255.0.1</address></udpv4></locator>
        </initialPeersList>
      </builtin>
    </rtps>
  </participant>
</profiles>
