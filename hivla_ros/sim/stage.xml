<!-- The room and table. Flat colours keep software rendering of four cameras in real time. -->
<mujoco model="twin">
  <compiler angle="radian"/>
  <option timestep="0.004" integrator="implicitfast" cone="elliptic" impratio="10"/>
  <statistic extent="1" center="0 0 0.1"/>
  <visual>
    <global offwidth="1280" offheight="720"/>
    <quality offsamples="0" shadowsize="0" numslices="14" numstacks="2" numquads="1"/>
    <headlight ambient="0.42 0.42 0.42" diffuse="0.2 0.2 0.2" specular="0 0 0"/>
    <map znear="0.01" zfar="6"/>
  </visual>
  <default>
    <default class="scenery"><geom type="box" contype="0" conaffinity="0"/></default>
  </default>
  <worldbody>
    <light type="directional" dir="0.3 0.45 -1" diffuse="0.5 0.49 0.46" specular="0 0 0" castshadow="false"/>
    <geom name="table" type="box" size="0.605 0.38 0.02" pos="0 0 -0.02" rgba="0.8 0.72 0.61 1"/>
    <geom name="floor" type="plane" size="2 2 1" pos="0 0 -0.75" rgba="0.52 0.56 0.61 1"/>
    <geom class="scenery" size="2 0.01 1.2" pos="0 0.9 0.45" rgba="0.93 0.95 0.97 1"/>
    <geom class="scenery" size="0.01 2 1.2" pos="1.4 0 0.45" rgba="0.93 0.95 0.97 1"/>
    <geom class="scenery" size="0.01 2 1.2" pos="-1.4 0 0.45" rgba="0.93 0.95 0.97 1"/>
    <geom class="scenery" size="2 0.01 1.2" pos="0 -1.4 0.45" rgba="0.93 0.95 0.97 1"/>
    <geom class="scenery" size="0.325 0.29 0.0002" pos="0 -0.01 0" rgba="0.66 0.66 0.66 1"/>
    <geom class="scenery" size="0.62 0.012 0.012" pos="0 0.385 0.002" rgba="0.72 0.74 0.78 1"/>
    <geom class="scenery" size="0.012 0.39 0.012" pos="0.612 0 0.002" rgba="0.72 0.74 0.78 1"/>
    <geom class="scenery" size="0.012 0.39 0.012" pos="-0.612 0 0.002" rgba="0.72 0.74 0.78 1"/>
    <geom class="scenery" size="0.012 0.012 0.52" pos="0.612 0.385 0.52" rgba="0.72 0.74 0.78 1"/>
    <geom class="scenery" size="0.012 0.012 0.52" pos="-0.612 0.385 0.52" rgba="0.72 0.74 0.78 1"/>
    <geom class="scenery" size="0.1 0.11 0.01" pos="-0.5 -0.019 0.01" rgba="0.72 0.74 0.78 1"/>
    <geom class="scenery" size="0.1 0.11 0.01" pos="0.5 -0.019 0.01" rgba="0.72 0.74 0.78 1"/>
  </worldbody>
</mujoco>
